// Package admission serves the admission rules as a webhook, for clusters without MutatingAdmissionPolicy. For either
// form, it has the readiness check that waits for the rules.
package admission

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	enqueue "sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/kiln-operator/kiln/internal/admission/certificate"
)

// minValidity leaves a rotation the time to reach the API server.
const minValidity = 6 * time.Second

// Setup adds the webhook to a manager, unless it is off. Every replica serves it, and gains a
// readiness check that passes once the API server can call it.
func Setup(mgr ctrl.Manager, o Options) error {
	if !o.Serves() {
		return nil
	}
	host, port, addressErr := o.address()
	secret, secretErr := o.secret()
	if err := errors.Join(addressErr, secretErr); err != nil {
		return err
	}
	if o.Validity < minValidity {
		return fmt.Errorf("--webhook-certificate-validity is %s, and must be at least %s", o.Validity, minValidity)
	}
	p, err := newParams(mgr, o, secret)
	if err != nil {
		return fmt.Errorf("setting up the webhook: %w", err)
	}
	live, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return fmt.Errorf("setting up the webhook: %w", err)
	}
	rotator := &certificate.Rotator{Client: live, Secret: secret, Configuration: o.Configuration, Validity: o.Validity}

	server := webhook.NewServer(webhook.Options{Host: host, Port: port, TLSOpts: []func(*tls.Config){
		func(config *tls.Config) { config.GetCertificate = rotator.GetCertificate },
	}})
	for path, h := range handlers(p) {
		server.Register(path, &webhook.Admission{Handler: h})
	}
	// The rotator starts after the params have synced, and the server before either.
	ready := func(*http.Request) error { return rotator.Ready() }
	return errors.Join(mgr.Add(p), mgr.Add(server), runRotator(mgr, p, rotator), mgr.AddReadyzCheck("webhook", ready))
}

func runRotator(mgr ctrl.Manager, p params, rotator *certificate.Rotator) error {
	one := enqueue.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
	// With neither object there, no event would come, and no error would say what is missing.
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{})
		return nil
	})
	return ctrl.NewControllerManagedBy(mgr).Named("webhook-certificate").
		WithOptions(controller.Options{
			NeedLeaderElection: new(false),
			RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 30*time.Second),
		}).
		WatchesRawSource(atStart).
		WatchesRawSource(source.Kind[client.Object](p, metadataOf(secretKind), one)).
		WatchesRawSource(source.Kind[client.Object](p, metadataOf(configurationKind), one)).
		Complete(rotator)
}
