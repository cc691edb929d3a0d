package soak

import (
	"context"
	"errors"
	"math"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/hack/operator"
	"github.com/kiln-operator/kiln/hack/sandbox"
	"github.com/kiln-operator/kiln/test/harness/proxy"
)

// A rig is what all stories share: a sandbox, the operator behind a proxy, a server for checks, and someone else's admission rule.
type rig struct {
	Options
	report  *Report
	sandbox *sandbox.Sandbox
	proxy   *proxy.Proxy
	webhook *httptest.Server
	rule    *otherRule
	dynamic dynamic.Interface
	// standby is a second replica, which serves the admission rules if they are a webhook.
	standby *operator.Operator
	// client is the administrator's. stranger may write releases and nothing else; pipeline may not approve.
	client, stranger, pipeline client.Client

	// control is held by whoever stops the operator or sets a fault.
	control  sync.Mutex
	operator *operator.Operator
	// keeper is the story that keeps the operator down, if one does.
	keeper atomic.Pointer[story]
	// serving keeps a restart of the API server out of a story's own requests, so that it knows what it did.
	serving sync.RWMutex
}

func newRig(ctx context.Context, options Options, report *Report) (_ *rig, err error) {
	r := &rig{Options: options, report: report}
	cluster := sandbox.Options{Kruise: true, GatewayAPI: true}
	if options.Webhook {
		cluster.Emulate = "1.35"
	}
	if r.sandbox, r.operator, err = operator.Launch(ctx, cluster); err != nil {
		return nil, err
	}
	r.webhook = startWebhook(report)
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	if r.proxy, err = proxy.Start(r.sandbox); err != nil {
		return nil, err
	}
	if r.dynamic, err = dynamic.NewForConfig(r.sandbox.Config); err != nil {
		return nil, err
	}
	if r.client, err = r.clientFor(""); err != nil {
		return nil, err
	}
	r.rule, err = startOtherRule(ctx, r.client)
	if err := errors.Join(err, r.addUsers(ctx), r.addGatewayClass(ctx)); err != nil {
		return nil, err
	}
	r.operator.Kill()
	if options.Webhook {
		if err := r.addStandby(ctx); err != nil {
			return nil, err
		}
	}
	r.operator.Config.Host = r.proxy.URL
	return r, r.startOperator(ctx)
}

// addStandby keeps the installed operator running for its webhook, without the lease, and gives the work and the faults to another.
func (r *rig) addStandby(ctx context.Context) error {
	worker, err := operator.New(ctx, r.sandbox, r.operator.Binary, "worker")
	if err != nil {
		return err
	}
	r.standby, r.operator = r.operator, worker
	return errors.Join(r.client.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: operator.Namespace, Name: "kiln-manager"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("soak"), LeaseDurationSeconds: new(int32(math.MaxInt32))},
	}), r.standby.Start(ctx, "--leader-elect", "--leader-election-namespace="+operator.Namespace))
}

func (r *rig) clientFor(user string) (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), api.AddToScheme(scheme), gatewayv1.Install(scheme)); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(r.sandbox.Config)
	config.Impersonate.UserName, config.WarningHandler = user, rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: scheme})
}

func (r *rig) startOperator(ctx context.Context) error {
	return r.operator.Start(ctx, "--allowed-destinations=127.0.0.1")
}

func (r *rig) close() error {
	err := errors.Join(r.operator.Err(), r.sandbox.Err())
	r.operator.Close()
	if r.standby != nil {
		err = errors.Join(err, r.standby.Err())
		r.standby.Close()
	}
	if r.rule != nil {
		defer r.rule.Close()
	}
	if panics := r.operatorLog("panic"); len(panics) > 0 {
		r.report.found("the operator panicked", strings.Join(panics, "\n"))
	}
	r.webhook.Close()
	if r.proxy != nil {
		err = errors.Join(err, r.proxy.Close())
	}
	return errors.Join(err, r.sandbox.Stop())
}

// operatorLog returns the operator's lines that have some text.
func (r *rig) operatorLog(text string) (lines []string) {
	content, err := os.ReadFile(r.operator.Log)
	if err != nil {
		return []string{err.Error()}
	}
	for line := range strings.SplitSeq(string(content), "\n") {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

// call makes a story's requests, and repeats them while an API server that has just started turns them away.
func (r *rig) call(ctx context.Context, requests func() error) error {
	for limit := time.Now().Add(r.Patience); ; {
		r.serving.RLock()
		err := requests()
		r.serving.RUnlock()
		if !passing(err) || time.Now().After(limit) {
			return err
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}

func passing(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err != nil
	}
	return status.Status().Code >= 500 || apierrors.IsTooManyRequests(err) || strings.Contains(err.Error(), "not yet ready") ||
		strings.Contains(err.Error(), "not yet synced")
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
