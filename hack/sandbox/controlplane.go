package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/hack/process"
	"github.com/kiln-operator/kiln/hack/toolchain"
)

// controllers leaves out the node lifecycle controller, which would need heartbeats: see NodeDown.
var controllers = []string{
	"deployment-controller", "replicaset-controller", "daemonset-controller", "statefulset-controller", "job-controller",
	"garbage-collector-controller", "pod-garbage-collector-controller", "ttl-after-finished-controller",
	"namespace-controller", "serviceaccount-controller", "clusterrole-aggregation-controller",
	"endpointslice-controller", "disruption-controller", "resourcequota-controller",
}

// unthrottled is a rate of requests that no controller reaches. A rate of zero is the program's default.
const unthrottled = 5000

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
`

// schedulerConfig lets pods run with claims that nothing will ever bind.
const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %[1]q, qps: %[2]d, burst: %[2]d}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
profiles:
- plugins:
    multiPoint:
      disabled: [{name: VolumeBinding}, {name: VolumeZone}, {name: NodeVolumeLimits}]
`

func (s *Sandbox) start(ctx context.Context, options Options) error {
	var shared []string
	if options.Emulate != "" {
		shared = append(shared, "--emulated-version="+options.Emulate)
	}
	rate := unthrottled
	if options.Throttled {
		rate = 0
	}
	etcd, err := s.startEtcd(ctx)
	if err != nil {
		return err
	}
	if err := s.startAPIServer(ctx, etcd, options, shared); err != nil {
		return err
	}
	kinds, kindsCtx := errgroup.WithContext(ctx)
	kinds.Go(func() error { return s.startScheduler(kindsCtx, rate, shared) })
	running := controllers
	if options.Network == nil {
		kinds.Go(func() error { return s.startNodes(kindsCtx, cmp.Or(options.Nodes, 3)) })
	} else {
		// A kubelet mounts the certificate authority beside each pod's token.
		running = append(slices.Clone(controllers), "root-ca-certificate-publisher-controller")
	}
	for _, dir := range options.CRDs {
		kinds.Go(func() error { return s.ApplyCRDs(kindsCtx, dir) })
	}
	if options.Kruise {
		kinds.Go(func() error { return s.InstallKruise(kindsCtx) })
	}
	if options.GatewayAPI {
		kinds.Go(func() error { return s.InstallGatewayAPI(kindsCtx) })
	}
	if err := kinds.Wait(); err != nil {
		return err
	}
	if err := s.startControllerManager(ctx, running, rate, shared); err != nil {
		return err
	}
	return s.Err()
}

func (s *Sandbox) startEtcd(ctx context.Context) (url string, err error) {
	clientPort, clientErr := process.FreePort()
	peerPort, peerErr := process.FreePort()
	if err := errors.Join(clientErr, peerErr); err != nil {
		return "", err
	}
	url, peer := "http://"+process.Loopback(clientPort), "http://"+process.Loopback(peerPort)
	_, err = s.run(ctx, toolchain.Etcd, "--data-dir="+s.path("etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--quota-backend-bytes=8000000000")
	return url, err
}

func (s *Sandbox) startAPIServer(ctx context.Context, etcd string, options Options, args []string) error {
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	address, names := "127.0.0.1", []net.IP(nil)
	// An endpoint may not be a loopback address. So Services are IPv6, and use each simulated pod's second address.
	services := []string{"--service-cluster-ip-range=2001:db8:1::/112", "--endpoint-reconciler-type=none"}
	if network := options.Network; network != nil {
		// Pods reach the API server at the first address of the Services' range.
		address, names = network.Address.String(), []net.IP{network.Address.AsSlice(), network.Services.Addr().Next().AsSlice()}
		services = []string{"--service-cluster-ip-range=" + network.Services.String(), "--kubelet-preferred-address-types=InternalIP"}
	}
	if err := s.writeCredentials("https://"+net.JoinHostPort(address, strconv.Itoa(port)), names...); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	args = slices.Concat([]string{
		"--etcd-servers=" + etcd, "--bind-address=" + address, "--advertise-address=" + address, "--secure-port=" + strconv.Itoa(port),
		"--tls-cert-file=" + s.path(certFile), "--tls-private-key-file=" + s.path(keyFile),
		"--token-auth-file=" + s.path(tokenFile), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + s.path(signingKeyFile), "--service-account-signing-key-file=" + s.path(signingKeyFile),
		// These add taints and finalizers for controllers that do not run here.
		"--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
		"--allow-privileged",
	}, services, args)
	if options.Audit {
		if err := os.WriteFile(s.path("audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
			return err
		}
		args = append(args, "--audit-policy-file="+s.path("audit.yaml"), "--audit-log-path="+s.AuditLog(), "--audit-log-maxsize=100000")
	}
	server, err := s.run(ctx, toolchain.APIServer, args...)
	if err != nil {
		return err
	}
	return server.Await(ctx, s.apiServerReady)
}

func (s *Sandbox) apiServerReady(ctx context.Context) error {
	return s.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

// StopAPIServer kills the API server and returns the function that starts it again, on the same port and data.
func (s *Sandbox) StopAPIServer() (start func(context.Context) error, err error) {
	command, err := s.kill(toolchain.APIServer)
	if err != nil {
		return nil, err
	}
	// The scheduler exits if a new list shows a pod under a name that it knew on another node, so it starts afresh too.
	scheduler, err := s.kill(toolchain.Scheduler)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		server, err := s.adopt(command)
		if err != nil {
			return err
		}
		if err := server.Await(ctx, s.apiServerReady); err != nil {
			return err
		}
		if _, err := s.adopt(scheduler); err != nil {
			return err
		}
		// A watch that was cut off would wait up to 30 seconds before it tried again.
		if s.kubelets != nil {
			s.kubelets.stop()
			s.kubelets.start()
		}
		return nil
	}, nil
}

// RestartAPIServer kills the API server and returns once it serves again.
func (s *Sandbox) RestartAPIServer(ctx context.Context) error {
	start, err := s.StopAPIServer()
	if err != nil {
		return err
	}
	return start(ctx)
}

func (s *Sandbox) startScheduler(ctx context.Context, rate int, args []string) error {
	config := fmt.Appendf(nil, schedulerConfig, s.kubeconfigOf(toolchain.Scheduler), rate)
	if err := os.WriteFile(s.path("scheduler.yaml"), config, 0o600); err != nil {
		return err
	}
	_, err := s.run(ctx, toolchain.Scheduler, append([]string{"--config=" + s.path("scheduler.yaml"), "--secure-port=0"}, args...)...)
	return err
}

func (s *Sandbox) startControllerManager(ctx context.Context, running []string, rate int, args []string) error {
	if rate > 0 {
		args = append([]string{fmt.Sprint("--kube-api-qps=", rate), fmt.Sprint("--kube-api-burst=", rate)}, args...)
	}
	manager, err := s.run(ctx, toolchain.ControllerManager, append([]string{
		"--kubeconfig=" + s.kubeconfigOf(toolchain.ControllerManager), "--secure-port=0", "--leader-elect=false",
		"--controllers=" + strings.Join(running, ","), "--use-service-account-credentials", "--root-ca-file=" + s.path(certFile),
	}, args...)...)
	if err != nil {
		return err
	}
	return manager.Await(ctx, func(ctx context.Context) error {
		_, err := s.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
