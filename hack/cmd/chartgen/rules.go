package main

import (
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var (
	// clusterScoped are the resources that a Role cannot grant. test/install compares the list with discovery.
	clusterScoped = []string{
		"nodes", "namespaces", "customresourcedefinitions", "validatingadmissionpolicies", "validatingadmissionpolicybindings", "gatewayclasses",
		"releaseclasses", "clusterreleasepolicies", "releasefreezes",
	}

	// What the manager needs only in the cluster that the releases are in.
	homeGroups    = []string{"release.kiln.dev", "rights.kiln.dev", "batch", "events.k8s.io", "admissionregistration.k8s.io"}
	homeResources = []string{"secrets", "configmaps", "namespaces"}
)

// scopedRules are the same rights twice: whole, and split for an install that is limited to some namespaces.
type scopedRules struct {
	All        []rbacv1.PolicyRule `json:"all"`
	Cluster    []rbacv1.PolicyRule `json:"cluster"`
	Namespaced []rbacv1.PolicyRule `json:"namespaced"`
}

func managerRules(rbac []object) ([]rbacv1.PolicyRule, error) {
	i := slices.IndexFunc(rbac, func(o object) bool { return o.GetKind() == "ClusterRole" && o.GetName() == "kiln-manager" })
	if i < 0 {
		return nil, errors.New("config/rbac has no ClusterRole kiln-manager")
	}
	var role rbacv1.ClusterRole
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(rbac[i].Object, &role)
	return role.Rules, err
}

func byScope(rules []rbacv1.PolicyRule) scopedRules {
	cluster := func(resource string) bool { return slices.Contains(clusterScoped, resource) }
	return scopedRules{
		All:        rules,
		Cluster:    dropResources(rules, func(resource string) bool { return !cluster(resource) }),
		Namespaced: dropResources(rules, cluster),
	}
}

// remoteRules are what the manager needs in a cluster where it only moves workloads.
func remoteRules(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	var kept []rbacv1.PolicyRule
	for _, rule := range dropResources(rules, func(resource string) bool { return slices.Contains(homeResources, resource) }) {
		if slices.Contains(rule.Resources, "events") {
			// Events tell why pods cannot be created. Kiln writes none there.
			rule.Verbs = []string{"list", "watch"}
		}
		rule.APIGroups = slices.DeleteFunc(slices.Clone(rule.APIGroups), func(group string) bool { return slices.Contains(homeGroups, group) })
		if len(rule.APIGroups) > 0 {
			kept = append(kept, rule)
		}
	}
	return kept
}

// dropResources drops a resource with its subresources, and rules that are left empty.
func dropResources(rules []rbacv1.PolicyRule, drop func(resource string) bool) []rbacv1.PolicyRule {
	var kept []rbacv1.PolicyRule
	for _, rule := range rules {
		rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(name string) bool {
			resource, _, _ := strings.Cut(name, "/")
			return drop(resource)
		})
		if len(rule.Resources) > 0 {
			kept = append(kept, rule)
		}
	}
	return kept
}
