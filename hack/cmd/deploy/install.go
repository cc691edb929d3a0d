package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

const (
	allRules    = "config/admission"
	rightsRules = "config/admission/rights"
)

// rulesFor chooses the rules that can work with no manager in the cluster. It refuses a cluster that has Kiln deployed.
func rulesFor(ctx context.Context) (string, error) {
	if err := expectUndeployed(ctx); err != nil {
		return "", err
	}
	served, err := ask(ctx, "get", "--raw=/apis/admissionregistration.k8s.io/v1")
	if strings.Contains(served, `"mutatingadmissionpolicies"`) {
		return allRules, err
	}
	return rightsRules, err
}

// apply writes under Helm's name, so that a later deploy can change the same fields with no conflict.
func apply(ctx context.Context, dir string) error {
	return do(ctx, toolchain.Kubectl, "apply", "--server-side", "--field-manager=helm", "--kustomize="+dir)
}

func install(ctx context.Context) error {
	rules, err := rulesFor(ctx)
	if err != nil {
		return err
	}
	for _, dir := range []string{"config/crd", rules, "config/rbac"} {
		if err := apply(ctx, dir); err != nil {
			return err
		}
	}
	if rules != allRules {
		fmt.Println(`This cluster is older than Kubernetes 1.36, so only a manager inside it can hold workloads. Use "make deploy", not "make run".`)
	}
	return do(ctx, toolchain.Kubectl, "wait", "--for=condition=Established", "--filename=config/crd/bases")
}

// removable prints the objects of a list, but for the namespace, which may have other things in it, and those
// that are marked to be kept, which must never be created anew.
const removable = `{{range .items}}{{if not (or (eq .kind "Namespace") ` + isKept + `)}}{{.kind}}/{{.metadata.name}} {{end}}{{end}}`

func uninstall(ctx context.Context) error {
	rules, err := rulesFor(ctx)
	if err != nil {
		return err
	}
	crds, err := ask(ctx, "get", "--kustomize=config/crd", "--ignore-not-found", "--output=name")
	if err != nil {
		return err
	}
	if crds != "" {
		// The next command needs the manager's roles, which undeploy may have removed.
		if err := apply(ctx, "config/rbac"); err != nil {
			return err
		}
		// It lets go of workloads and removes the finalizers, or refuses.
		if err := do(ctx, "go", "run", "./cmd/kiln-manager", "uninstall"); err != nil {
			return err
		}
	}
	if err := do(ctx, toolchain.Kubectl, "delete", "--ignore-not-found", "--wait=false", "--kustomize=config/crd"); err != nil {
		return err
	}
	for _, dir := range []string{"config/rbac", rules} {
		names, err := ask(ctx, "get", "--kustomize="+dir, "--ignore-not-found", "--output=go-template="+removable)
		if err == nil && names != "" {
			err = do(ctx, toolchain.Kubectl, append([]string{"delete", "--namespace=" + namespace}, strings.Fields(names)...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
