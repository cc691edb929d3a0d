package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kiln-operator/kiln/hack/toolchain"
)

const (
	allRules    = "config/admission"
	rightsRules = "config/admission/rights"
)

// rulesFor chooses the rules that can work with no manager in the cluster. It refuses a cluster that has the chart,
// whose objects are Helm's to change.
func rulesFor(ctx context.Context) (string, error) {
	managers, err := ask(ctx, toolchain.Kubectl, "get", "deployments", "--all-namespaces", "--output=name",
		"--selector=app.kubernetes.io/name=kiln,app.kubernetes.io/component=manager")
	if err != nil {
		return "", err
	}
	if managers != "" {
		return "", errors.New(`a manager is deployed in this cluster: upgrade it with "make deploy", or remove it first with "make undeploy"`)
	}
	served, err := ask(ctx, toolchain.Kubectl, "get", "--raw=/apis/admissionregistration.k8s.io/v1")
	if strings.Contains(served, `"mutatingadmissionpolicies"`) {
		return allRules, err
	}
	return rightsRules, err
}

func install(ctx context.Context) error {
	rules, err := rulesFor(ctx)
	if err != nil {
		return err
	}
	for _, dir := range []string{"config/crd", rules, "config/rbac"} {
		if err := do(ctx, toolchain.Kubectl, "apply", "--kustomize="+dir); err != nil {
			return err
		}
	}
	if rules != allRules {
		fmt.Println(`This cluster is older than Kubernetes 1.36, so only a manager inside it can hold workloads. Use "make deploy", not "make run".`)
	}
	return do(ctx, toolchain.Kubectl, "wait", "--for=condition=Established", "crd/batchreleases.release.kiln.dev", "crd/releasepolicies.release.kiln.dev")
}

// removable prints the objects of a list that are not marked to be kept: those must never be created anew.
const removable = `{{range .items}}{{if not (and .metadata.annotations (index .metadata.annotations "helm.sh/resource-policy"))}}` +
	`{{.kind}}/{{.metadata.name}} {{end}}{{end}}`

func uninstall(ctx context.Context) error {
	rules, err := rulesFor(ctx)
	if err != nil {
		return err
	}
	crds, err := ask(ctx, toolchain.Kubectl, "get", "--kustomize=config/crd", "--ignore-not-found", "--output=name")
	if err != nil {
		return err
	}
	if crds != "" {
		// It lets go of workloads and removes the finalizers, or refuses.
		if err := do(ctx, "go", "run", "./cmd/kiln-manager", "uninstall"); err != nil {
			return err
		}
	}
	for _, dir := range []string{"config/crd", "config/rbac"} {
		if err := do(ctx, toolchain.Kubectl, "delete", "--ignore-not-found", "--wait=false", "--kustomize="+dir); err != nil {
			return err
		}
	}
	names, err := ask(ctx, toolchain.Kubectl, "get", "--kustomize="+rules, "--ignore-not-found", "--output=go-template="+removable)
	if err != nil || names == "" {
		return err
	}
	return do(ctx, toolchain.Kubectl, append([]string{"delete"}, strings.Fields(names)...)...)
}
