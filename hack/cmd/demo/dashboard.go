package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/kiln-operator/kiln/internal/cli"
)

// showDashboard brings some releases into the states that the dashboard tells apart, and serves it until life ends.
func (s *stage) showDashboard(life context.Context) error {
	// Simulated pods serve no requests, so the error rate that a check reads is made up.
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"errorRate": %.4f}`, 0.002+0.004*rand.Float64())
	}))
	defer metrics.Close()
	policies, err := manifests.ReadFile("manifests/policies.yaml")
	if err == nil {
		err = os.WriteFile(filepath.Join(s.sandbox.Dir, "policies.yaml"), bytes.ReplaceAll(policies, []byte("METRICS"), []byte(metrics.URL)), 0o600)
	}
	if err != nil {
		return err
	}

	s.tell("Five Deployments in two namespaces run version 1.4, under policies.")
	s.run(cli.ExitOK, "apply -f fleet.yaml")
	s.run(cli.ExitOK, "wait deployments --all -A --for=condition=Available --timeout=2m")
	s.run(cli.ExitOK, "apply -f policies.yaml")
	s.run(cli.ExitOK, "wait releasepolicies --all -A --for=condition=Ready --timeout=2m")

	s.tell("Each gets version 1.5. Two of those crash.")
	for _, change := range []string{
		"checkout app=shop/checkout:1.5 -n shop", "cart app=shop/cart:1.5 -n shop", "search app=shop/search:1.5-crash -n shop",
		"invoices app=billing/invoices:1.5 -n billing", "ledger app=billing/ledger:1.5-crash -n billing",
	} {
		s.run(cli.ExitOK, "set image deployment/"+change)
	}
	s.run(cli.ExitAwaiting, "kiln wait deployment/checkout -n shop")
	s.run(cli.ExitOK, "kiln approve deployment/checkout --reason CHG-1042 -n shop")

	s.tell("One is applied again after its rollback, and is rejected.")
	s.run(cli.ExitOK, "wait releasepolicy/accounts --for=jsonpath={.status.summary.state}=RolledBack --timeout=2m -n billing")
	s.run(cli.ExitOK, "set image deployment/ledger app=billing/ledger:1.5-crash -n billing")

	s.tell("The dashboard stays open until you press Ctrl-C. The error rate in it is made up. To use kubectl beside it:")
	s.tell("export KUBECONFIG=" + s.sandbox.Kubeconfig())
	s.ctx = life
	s.run(cli.ExitInterrupted, "kiln dashboard")
	return s.err
}
