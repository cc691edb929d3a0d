package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	controllermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kiln-operator/kiln/internal/admission"
	"github.com/kiln-operator/kiln/internal/controller/supervisor"
	"github.com/kiln-operator/kiln/internal/metrics"
	"github.com/kiln-operator/kiln/internal/rights"
)

// newSupervisors starts to watch the rights policies, and returns what makes each controller's supervisor.
func newSupervisors(ctx context.Context, mgr manager.Manager, o options) (func(controller string) supervisor.Supervisor, error) {
	policies := &rights.Policies{}
	if !o.allowMissingRights {
		client, err := admissionclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err != nil {
			return nil, err
		}
		policies = rights.Watch(ctx, client)
	}
	// A pod that is not ready leaves the webhook's Service, and no held or watched workload could then be edited.
	if !o.admission.Serves() {
		if err := addRuleChecks(mgr, policies, o.namespaces); err != nil {
			return nil, err
		}
	}
	passErrors, err := metrics.RegisterHealth(controllermetrics.Registry, policies.Missing)
	return func(controller string) supervisor.Supervisor {
		return supervisor.Supervisor{Rights: policies, Errors: passErrors.WithLabelValues(controller)}
	}, err
}

// recordRulePatience is four of the periods in which an API server loads new schemas.
const recordRulePatience = 20 * time.Second

// addRuleChecks keeps the operator unready until the admission policies act. The record rule is tried only just after an
// install, so that a restart writes nothing, not even as a dry run.
func addRuleChecks(mgr manager.Manager, policies *rights.Policies, namespaces []string) error {
	recordRule := admission.RecordRuleLoaded(mgr.GetClient(), namespaces, recordRulePatience)
	return errors.Join(
		mgr.AddReadyzCheck("rights", func(*http.Request) error { return policies.Missing() }),
		mgr.AddReadyzCheck("record-rule", func(request *http.Request) error {
			if err := policies.Missing(); err != nil || policies.OlderThan(recordRulePatience) {
				return err
			}
			return recordRule(request)
		}),
	)
}
