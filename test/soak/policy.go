package soak

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

type policyKind string

const (
	byTargets   policyKind = "a policy with targets"
	bySelector  policyKind = "a policy with a selector"
	clusterWide policyKind = "a cluster policy"
	required    policyKind = "a required cluster policy"
)

func (k policyKind) ofTheTeam() bool { return k == byTargets || k == bySelector }

// releasePolicy is the story's ReleasePolicy, by name.
func (s *story) releasePolicy() *api.ReleasePolicy {
	if s.policy.ofTheTeam() {
		return &api.ReleasePolicy{ObjectMeta: s.meta("team")}
	}
	return &api.ReleasePolicy{ObjectMeta: s.meta(api.ManagedPolicyPrefix + s.namespace)}
}

func (s *story) ownNamespace() api.Selector {
	return api.Selector{MatchLabels: map[string]api.LabelValue{corev1.LabelMetadataName: api.LabelValue(s.namespace)}}
}

// forAnyWorkload takes out of a strategy what only a list of targets gives a meaning to.
func forAnyWorkload(strategy api.Strategy) api.Strategy {
	strategy = *strategy.DeepCopy()
	for i := range strategy.Batches {
		strategy.Batches[i].Targets = nil
	}
	return strategy
}

// putClass returns once the operator has seen the class.
func (s *story) putClass(ctx context.Context, name string, strategy api.Strategy) error {
	class := &api.ReleaseClass{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{storyLabel: s.namespace}}}
	if err := s.put(ctx, class, func() { class.Spec.Strategy = forAnyWorkload(strategy) }); err != nil {
		return err
	}
	return s.poll(ctx, class, func() string {
		if class.Status.ObservedGeneration < class.Generation {
			return "class " + name + " has not been looked at"
		}
		return ""
	})
}

// putPolicy gives the story's policy a strategy, and creates it if need be.
func (s *story) putPolicy(ctx context.Context, strategy api.Strategy) error {
	s.note("the policy gets the strategy %s", asJSON(strategy))
	if !s.policy.ofTheTeam() {
		if err := s.putClass(ctx, s.namespace, strategy); err != nil {
			return err
		}
		return s.add(ctx, &api.ClusterReleasePolicy{
			ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: map[string]string{storyLabel: s.namespace}},
			Spec:       api.ClusterReleasePolicySpec{ClassName: s.namespace, NamespaceSelector: s.ownNamespace(), Required: s.policy == required},
		})
	}
	spec := api.ReleasePolicySpec{Selector: &api.Selector{}, Strategy: forAnyWorkload(strategy), HistoryLimit: new(int32(100))}
	if s.policy == byTargets {
		spec.Selector, spec.Strategy = nil, strategy
		for _, w := range s.workloads {
			spec.Targets = append(spec.Targets, w.ref())
		}
	}
	if s.config {
		spec.Config = &api.Config{}
	}
	policy := s.releasePolicy()
	if err := s.put(ctx, policy, func() { policy.Spec = spec }); err != nil {
		return err
	}
	return s.poll(ctx, policy, func() string { return unobserved(policy) })
}

func unobserved(policy *api.ReleasePolicy) string {
	if policy.UID == "" || policy.Status.ObservedGeneration < policy.Generation {
		return "policy " + policy.Name + " has not been looked at"
	}
	return ""
}

// changeUnderPolicy writes new images or new config, and leaves the releases to the policy.
func (s *story) changeUnderPolicy(ctx context.Context) error {
	if err := s.putPolicy(ctx, s.drawStrategy(api.ActionUpdate, s.workloads)); err != nil {
		return err
	}
	if s.config && s.chance(60) {
		if err := s.changeConfig(ctx); err != nil || s.chance(60) {
			return err
		}
	}
	first := s.IntN(len(s.workloads))
	for i, w := range s.workloads {
		if i == first || s.chance(40) {
			if err := s.reapply(ctx, w, s.drawImage()); err != nil {
				return err
			}
			w.updated = true
		}
	}
	return nil
}

// followPolicy sees out the policy's releases, until it has no more to make. Only the first are interfered with.
func (s *story) followPolicy(ctx context.Context, interferences int) error {
	policy := s.releasePolicy()
	for synced := false; ; interferences = 0 {
		// A new sync token has the policy look at the workloads as they are now, as for a pipeline. Its status is then to be
		// trusted until the story changes something.
		if !synced {
			if err := s.poll(ctx, policy, func() string { return unobserved(policy) }); err != nil {
				return err
			}
			if err := s.put(ctx, policy, func() { policy.Spec.SyncToken = strconv.FormatInt(policy.Generation, 10) }); err != nil {
				return err
			}
		}
		if err := s.poll(ctx, policy, func() string { return s.policyLacks(policy) }); err != nil {
			return err
		}
		if len(s.open()) == 0 && busy(policy) == "" && unobserved(policy) == "" {
			s.policyStatus = policy.Status
			return nil
		}
		if err := s.seeOut(ctx, interferences); err != nil {
			return err
		}
		synced = interferences == 0
	}
}

// policyLacks is empty once there is a release to follow, or the policy has nothing to do.
func (s *story) policyLacks(policy *api.ReleasePolicy) string {
	if len(s.open()) > 0 {
		return ""
	}
	return cmp.Or(unobserved(policy), busy(policy))
}

// restingStates are those in which a policy waits for a person, or for the next change.
var restingStates = []api.WorkloadState{
	api.WorkloadRolledBack, api.WorkloadRejected, api.WorkloadStopped, api.WorkloadRefused, api.WorkloadBypassed, api.WorkloadMutated,
}

func busy(policy *api.ReleasePolicy) string {
	if meta.IsStatusConditionTrue(policy.Status.Conditions, api.ConditionReconciling) ||
		slices.ContainsFunc(policy.Status.Workloads, func(w api.WorkloadStatus) bool { return !slices.Contains(restingStates, w.State) }) {
		return fmt.Sprintf("policy %s neither rests nor has a release: %s", policy.Name, policy.Status.Message)
	}
	return ""
}

// poll is await for an object that is not recorded. It is read before each test.
func (s *story) poll(ctx context.Context, object client.Object, lack func() string) error {
	for limit := time.Now().Add(2 * s.Patience); ; {
		if err := s.call(ctx, func() error {
			return client.IgnoreNotFound(s.client.Get(ctx, client.ObjectKeyFromObject(object), object))
		}); err != nil {
			return err
		}
		missing := lack()
		if missing == "" {
			return nil
		}
		if time.Now().After(limit) {
			return s.broke(5, "after %s, %s", 2*s.Patience, missing)
		}
		if err := sleep(ctx, 300*time.Millisecond); err != nil {
			return err
		}
	}
}
