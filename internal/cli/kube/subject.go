package kube

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/workload"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// Subject is what a verb's argument names: a release, or else a workload.
type Subject struct {
	Release  string
	Workload api.TargetRef
}

// ParseSubject reads NAME or KIND/NAME[@CLUSTER]. A kind is spelled in any way that kubectl takes,
// and one that both Kubernetes and Kruise have is Kubernetes' unless the group is given.
func ParseSubject(arg string) (Subject, error) {
	kind, name, ok := strings.Cut(arg, "/")
	if !ok {
		return Subject{Release: arg}, checkName(arg, arg)
	}
	if spells(kind, []string{"br", "batchrelease", "batchreleases"}, api.GroupVersion.Group, []string{api.GroupVersion.Version}) {
		return Subject{Release: name}, checkName(arg, name)
	}
	if spellsPolicy(kind) {
		return Subject{}, fmt.Errorf("%q is a policy, which this command does not take; name a release or a workload", arg)
	}
	if slices.Contains([]string{"releaseclass", "clusterreleasepolicy", "releasefreeze"}, strings.ToLower(kind)) {
		return Subject{}, fmt.Errorf("%q is neither a release nor a workload; to see it, run: kubectl describe %s", arg, arg)
	}
	name, cluster, remote := strings.Cut(name, "@")
	if err := checkName(arg, name); err != nil {
		return Subject{}, err
	}
	if remote {
		if err := checkName(arg, cluster); err != nil {
			return Subject{}, err
		}
	}
	for _, a := range kinds.All {
		names := append([]string{strings.ToLower(a.GroupKind.Kind), a.Resource}, a.ShortNames...)
		if spells(kind, names, a.GroupKind.Group, a.Versions) {
			ref := RefOf(a, name)
			ref.Cluster = cluster
			return Subject{Workload: ref}, nil
		}
	}
	return Subject{}, fmt.Errorf("%q is not a kind that Kiln releases; give a release's name, or one of %s with a workload's name",
		kind, strings.Join(KindPrefixes(), ", "))
}

// ParsePolicy returns the name in policy/NAME, which is empty if the argument names something else.
func ParsePolicy(arg string) (string, error) {
	kind, name, ok := strings.Cut(arg, "/")
	if !ok || !spellsPolicy(kind) {
		return "", nil
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 || len(name) > validation.LabelValueMaxLength {
		return "", fmt.Errorf("%q names no policy; a name has up to 63 lower-case letters, digits, '-' and '.'", arg)
	}
	return name, nil
}

func spellsPolicy(kind string) bool {
	return spells(kind, []string{"policy", "policies", "rp", "releasepolicy", "releasepolicies"}, api.GroupVersion.Group, []string{api.GroupVersion.Version})
}

// IsKind reports whether a word is a kind, as the first of "deployment web" is.
func IsKind(word string) bool {
	_, err := ParseSubject(word + "/name")
	return err == nil || spellsPolicy(word)
}

// spells reports whether text is NAME, NAME.GROUP or NAME.VERSION.GROUP.
func spells(text string, names []string, group string, versions []string) bool {
	name, rest, qualified := strings.Cut(strings.ToLower(text), ".")
	version, _ := strings.CutSuffix(rest, "."+group)
	return slices.Contains(names, name) && (!qualified || rest == group || version != rest && slices.Contains(versions, version))
}

func checkName(arg, name string) error {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is neither a release's name nor KIND/NAME; a name has lower-case letters, digits, '-' and '.'", arg)
	}
	return nil
}

// RefOf names a workload of a kind, with an apiVersion only where one is needed.
func RefOf(a *workload.Adapter, name string) api.TargetRef {
	ref := api.TargetRef{Kind: a.GroupKind.Kind, Name: name}
	if ref.GroupKind() != a.GroupKind {
		ref.APIVersion = a.GroupKind.Group + "/" + a.Versions[0]
	}
	return ref
}

// KindPrefixes lists the kinds as they start an argument, as in "deployment/".
func KindPrefixes() []string {
	prefixes := make([]string, len(kinds.All))
	for i, a := range kinds.All {
		prefixes[i] = RefOf(a, "").String()
	}
	return prefixes
}
