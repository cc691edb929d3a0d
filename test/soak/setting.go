package soak

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kiln-operator/kiln/hack/sandbox"
)

// A setting is what a story's namespace has besides its workloads.
type setting struct {
	// policy is empty if the story has none.
	policy policyKind
	// config gives the pods a ConfigMap, which the policy releases.
	config bool
	// remote has the releases reach the workloads through a kubeconfig.
	remote bool
	// routes gives each workload that can be routed a Service and a route.
	routes bool
	// budgets gives each workload a disruption budget, and slowToEnd its pods a second to terminate.
	budgets, slowToEnd bool
	// ownNodes keeps all pods on nodes that the story can take down. A DaemonSet always has such nodes.
	ownNodes bool
	// otherRule sends the namespace's writes through someone else's webhook.
	otherRule bool
	// badImages lets releases draw bad images, and then a deadline that is short enough to wait for.
	badImages bool
}

func drawSetting(d dice) (s setting) {
	switch roll := d.IntN(100); {
	case roll < 30:
		s.policy = pick(d, byTargets, byTargets, bySelector, clusterWide, required)
		s.config = s.policy.ofTheTeam() && d.chance(45)
	case roll < 42:
		s.remote = true
	}
	s.routes, s.budgets, s.slowToEnd, s.ownNodes, s.otherRule = d.chance(35), d.chance(20), d.chance(15), d.chance(20), d.chance(20)
	// A release that runs out of time in another cluster leaves its lock there, for a person to remove.
	s.badImages = !s.remote && (s.policy == "" || d.chance(40))
	return s
}

// parts names what the setting has.
func (s setting) parts() (names []string) {
	for _, part := range []struct {
		name string
		has  bool
	}{
		{string(s.policy), s.policy != ""}, {"config", s.config}, {"another cluster", s.remote}, {"routes", s.routes}, {"budgets", s.budgets},
		{"slow termination", s.slowToEnd}, {"own nodes", s.ownNodes}, {"another admission rule", s.otherRule},
	} {
		if part.has {
			names = append(names, part.name)
		}
	}
	return names
}

func (s *story) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

// put creates an object, or brings it to what edit makes of it.
func (s *story) put(ctx context.Context, object client.Object, edit func()) error {
	return s.call(ctx, func() error {
		_, err := controllerutil.CreateOrPatch(ctx, s.client, object, func() error { edit(); return nil })
		return err
	})
}

func (s *story) add(ctx context.Context, objects ...client.Object) (err error) {
	for _, object := range objects {
		err = errors.Join(err, s.call(ctx, func() error { return client.IgnoreAlreadyExists(s.client.Create(ctx, object)) }))
	}
	return err
}

func (s *story) remove(ctx context.Context, object client.Object) error {
	return s.call(ctx, func() error { return client.IgnoreNotFound(s.client.Delete(ctx, object)) })
}

// prepare makes what must be there before the workloads.
func (s *story) prepare(ctx context.Context) (err error) {
	s.note("the setting has: %s", strings.Join(s.parts(), ", "))
	for _, part := range s.parts() {
		s.report.count("settings", part)
	}
	s.deeds.requiresClass = s.policy == required
	if s.ownNodes {
		for i := range 2 {
			node := sandbox.Node{Name: fmt.Sprint(s.namespace, "-", i), Pool: s.namespace}
			s.nodes = append(s.nodes, node.Name)
			err = errors.Join(err, s.call(ctx, func() error { return client.IgnoreAlreadyExists(s.sandbox.AddNodes(ctx, node)) }))
		}
	}
	if s.otherRule && s.chance(50) {
		s.rule.mutate(s.namespace)
	}
	if s.config {
		err = errors.Join(err, s.changeConfig(ctx))
	}
	if s.remote {
		err = errors.Join(err, s.addCluster(ctx))
	}
	if s.routes {
		err = errors.Join(err, s.addGateway(ctx))
	}
	return err
}

// surround makes what goes with one workload.
func (s *story) surround(ctx context.Context, w *workload) error {
	err := s.resetBudget(ctx, w)
	if s.routes && w.routable() {
		err = errors.Join(err, s.addRoute(ctx, w))
	}
	return err
}

// adapt gives a pod what the setting asks of it.
func (s setting) adapt(pod *corev1.PodSpec) {
	if s.slowToEnd {
		pod.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}}
	}
	if s.config {
		source := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: configName}}
		pod.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: source}}
	}
}

func (s *story) setBudget(ctx context.Context, w *workload, spec policyv1.PodDisruptionBudgetSpec) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.meta(w.name)}
	spec.Selector = w.selector()
	return s.put(ctx, budget, func() { budget.Spec = spec })
}

// shutBudget lets no pod go, not even for a surge pod.
func (s *story) shutBudget(ctx context.Context, w *workload) error {
	return s.setBudget(ctx, w, policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt(1000))})
}

// resetBudget gives a workload the budget of the setting, which may be none.
func (s *story) resetBudget(ctx context.Context, w *workload) error {
	if s.budgets {
		return s.setBudget(ctx, w, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt(1))})
	}
	return s.remove(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: s.meta(w.name)})
}
