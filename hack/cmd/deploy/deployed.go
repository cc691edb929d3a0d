package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// isKept is a template's test for an object that outlasts helm uninstall.
const isKept = `(and .metadata.annotations (index .metadata.annotations "helm.sh/resource-policy"))`

// What deployed says of the Kiln that deploy installs.
const (
	ownRelease = "the Helm release " + namespace + "/kiln"
	ownManager = "a manager in the namespace " + namespace
)

// deployed describes each Helm release of Kiln in the cluster, and each manager. A release with remote.rulesOnly
// has no manager, and a manager from install.yaml has no release.
func deployed(ctx context.Context) ([]string, error) {
	releases, err := ask(ctx, "get", "validatingadmissionpolicies,clusterroles", "--output=go-template="+
		`{{range .items}}{{if and (eq (printf "%.5s" .metadata.name) "kiln-") (not `+isKept+`)}}{{with .metadata.annotations}}`+
		`{{if index . "meta.helm.sh/release-name"}}the Helm release {{index . "meta.helm.sh/release-namespace"}}/{{index . "meta.helm.sh/release-name"}};`+
		`{{end}}{{end}}{{end}}{{end}}`)
	if err != nil {
		return nil, err
	}
	managers, err := ask(ctx, "get", "deployments", "--all-namespaces",
		"--selector=app.kubernetes.io/name=kiln,app.kubernetes.io/component=manager",
		"--output=go-template={{range .items}}a manager in the namespace {{.metadata.namespace}};{{end}}")
	return slices.Compact(strings.FieldsFunc(releases+managers, func(r rune) bool { return r == ';' })), err
}

// expectUndeployed refuses a cluster where Kiln is deployed: its objects are not ours to change, and a second manager
// would drive the same releases.
func expectUndeployed(ctx context.Context) error {
	if err := expectNoOther(ctx); err != nil {
		return err
	}
	found, err := deployed(ctx)
	if err == nil && len(found) > 0 {
		return fmt.Errorf(`this cluster has %s: upgrade it with "make deploy", or remove it first with "make undeploy"`, found[0])
	}
	return err
}

// expectNoOther refuses a cluster where Kiln is deployed under another name or in another namespace.
func expectNoOther(ctx context.Context) error {
	found, err := deployed(ctx)
	for _, what := range found {
		if what != ownRelease && what != ownManager {
			return fmt.Errorf("this cluster has %s, and can have only one Kiln: change that one with the tool that installed it", what)
		}
	}
	return err
}
