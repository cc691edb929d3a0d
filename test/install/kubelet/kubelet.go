// Package kubelet adds a node to a sandbox on which pods of some images really run: as plain processes, with
// the pod's arguments and its ServiceAccount's token. Nothing isolates them, and they listen on loopback.
package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/kiln-operator/kiln/hack/sandbox"
)

// Pool is the node's pool, as for sandbox.UsePool, and its name.
const Pool = "real"

// A Kubelet runs the pods of its node.
type Kubelet struct {
	sandbox *sandbox.Sandbox
	images  []Image
	pods    cache.Store
	logs    *httptest.Server
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	containers map[types.UID]*container
	errs       []error
}

// Start adds the node.
func Start(ctx context.Context, s *sandbox.Sandbox, images ...Image) (*Kubelet, error) {
	certificate, err := tls.LoadX509KeyPair(s.ServingCert())
	if err != nil {
		return nil, err
	}
	k := &Kubelet{sandbox: s, images: images, containers: map[types.UID]*container{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, k.Log(r.PathValue("pod")))
	})
	k.logs = httptest.NewUnstartedServer(mux)
	k.logs.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	k.logs.StartTLS()

	ctx, k.stop = context.WithCancel(ctx)
	var informer cache.Controller
	k.pods, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(s.Client.CoreV1().RESTClient(), "pods", "", fields.OneTermEqualSelector("spec.nodeName", Pool)),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(pod any) {
			k.running.Go(func() { k.report(ctx, k.run(ctx, pod.(*corev1.Pod))) })
		}},
	})
	k.running.Go(func() { informer.RunWithContext(ctx) })
	if _, err := s.Client.CoreV1().Nodes().Create(ctx, k.node(), metav1.CreateOptions{}); err != nil {
		return nil, errors.Join(err, k.Stop())
	}
	return k, nil
}

// Stop ends the processes, and returns whatever kept a pod from running.
func (k *Kubelet) Stop() error {
	k.stop()
	k.running.Wait()
	k.logs.Close()
	return errors.Join(k.errs...)
}

// Log is the file with a pod's output. It outlasts the pod.
func (k *Kubelet) Log(pod string) string { return filepath.Join(k.sandbox.Dir, "pod-"+pod+".log") }

// Address returns where a pod's named port is served, or nothing if the pod is not ready.
func (k *Kubelet) Address(pod *corev1.Pod, port string) string {
	if c := k.container(pod); c != nil && c.ready.Load() {
		return c.addresses[port]
	}
	return ""
}

// Kill ends a ready pod's process with no warning, and does not restart it.
func (k *Kubelet) Kill(pod *corev1.Pod) {
	c := k.container(pod)
	c.killed.Store(true)
	c.process.Load().Kill()
}

func (k *Kubelet) container(pod *corev1.Pod) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[pod.UID]
}

func (k *Kubelet) report(ctx context.Context, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if ctx.Err() == nil {
		k.errs = append(k.errs, err)
	}
}

func (k *Kubelet) node() *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: Pool, Labels: map[string]string{
			corev1.LabelHostname: Pool, corev1.LabelOSStable: "linux", sandbox.PoolLabel: Pool,
		}},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: sandbox.PoolLabel, Value: Pool, Effect: corev1.TaintEffectNoSchedule}}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{
				KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(k.logs.Listener.Addr().(*net.TCPAddr).Port)},
			},
		},
	}
}
