package soak

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/test/harness/gateway"
	"github.com/kiln-operator/kiln/test/harness/promise"
	"github.com/kiln-operator/kiln/test/harness/record"
	"github.com/kiln-operator/kiln/test/harness/relay"
)

// roundsPerStory is how often a story makes a release, sees it and its successors out, and takes stock.
const roundsPerStory = 4

// storyLabel is on a story's cluster-wide objects.
const storyLabel = "story"

// A story is one namespace's workloads and what happens to them. It is for one goroutine.
type story struct {
	*rig
	dice
	setting
	number    int
	namespace string
	recorder  *record.Recorder
	workloads []*workload

	// nodes are those of the setting ownNodes. relay and gateway are nil unless the setting needs them.
	nodes   []string
	relay   *relay.Relay
	gateway *gateway.Controller
	// frozenBy names the freeze that is in force, if one is.
	frozenBy string
	// policyStatus is as it was when the policy last came to rest.
	policyStatus api.ReleasePolicyStatus
	// copies has the value of each ConfigMap that has been seen.
	copies map[string]string
	// counted has the releases that the report knows of.
	counted map[types.UID]bool

	images, releases, configs int
	// ailing means that a bad image may be in play, and everAiled that one is in a workload's history.
	ailing, everAiled bool
	// steered has the generation to which the story last brought each release.
	steered map[string]int64
	deeds   deeds
	diary   []line
	// judged is the resource version up to which the record has been checked.
	judged   uint64
	breaches []promise.Breach
}

// deeds is what a story did itself, and so is not held against Kiln.
type deeds struct {
	removed map[types.UID]bool
	// lostNodes has the resource version up to which each was there.
	lostNodes map[string]uint64
	// resizes and edits have the resource versions of its changes of size and of template.
	resizes, edits map[uint64]bool
	// fewestNodes is the least number of nodes that each DaemonSet has had in this round.
	fewestNodes map[string]int
	// wasDown has the nodes of DaemonSets that have been down, and restored the workloads that were deleted and restored.
	wasDown, restored map[string]bool
	// ruleCameLate means that the other rule began to change templates when the workloads existed already.
	ruleCameLate, configChanged bool
	// requiresClass means that a cluster policy adds its class to every release.
	requiresClass bool
}

func newDeeds() deeds {
	return deeds{
		removed: map[types.UID]bool{}, lostNodes: map[string]uint64{},
		resizes: map[uint64]bool{}, edits: map[uint64]bool{}, fewestNodes: map[string]int{}, wasDown: map[string]bool{}, restored: map[string]bool{},
	}
}

func newStory(r *rig, serial int) *story {
	number := cmp.Or(r.Story, serial)
	d := newDice(r.Seed, uint64(number))
	return &story{
		rig: r, dice: d, setting: drawSetting(d), number: number, namespace: fmt.Sprintf("soak-%04d", serial), steered: map[string]int64{},
		deeds: newDeeds(), copies: map[string]string{}, counted: map[types.UID]bool{},
	}
}

func (s *story) play(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := s.setUp(ctx)
	for round := 0; round < roundsPerStory && err == nil && len(s.breaches) == 0; round++ {
		err = s.round(ctx)
	}
	if err == nil && len(s.breaches) == 0 {
		err = s.recover(ctx)
	}
	var breach broken
	if errors.As(err, &breach) {
		s.breaches, err = append(s.breaches, promise.Breach(breach)), nil
	} else if errors.Is(err, errLeftToAPerson) {
		err = nil
	}
	if ctx.Err() != nil {
		return
	}
	s.conclude(ctx, err)
	if err := s.call(ctx, func() error { return s.tearDown(ctx) }); err != nil && ctx.Err() == nil {
		s.report.found(fmt.Sprintf("story %d could not be cleared away", s.number), err.Error())
	}
}

func (s *story) setUp(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace, Labels: map[string]string{otherRuleLabel: fmt.Sprint(s.otherRule)}}}
	err := s.add(ctx, namespace, &corev1.ServiceAccount{ObjectMeta: s.meta("default")})
	if err == nil {
		err = s.call(ctx, func() (err error) {
			s.recorder, err = record.Start(ctx, s.sandbox.Config, s.namespace)
			return err
		})
	}
	if err == nil {
		err = s.prepare(ctx)
	}
	for i, count := 0, pick(s.dice, 1, 1, 1, 2, 2, 3); i < count && err == nil; i++ {
		err = s.addWorkload(ctx, string(rune('a'+i)))
	}
	if err == nil {
		err = s.takeStock(ctx)
	}
	if err != nil || s.policy == "" {
		return err
	}
	strategy := plainStrategy()
	s.expectBadImages(&strategy)
	if err := s.putPolicy(ctx, strategy); err != nil {
		return err
	}
	if err := s.followPolicy(ctx, 0); err != nil {
		return err
	}
	return s.takeStock(ctx)
}

func (s *story) addWorkload(ctx context.Context, name string) error {
	w := &workload{shape: pick(s.dice, shapes...), setting: s.setting, name: name}
	w.client = s.dynamic.Resource(w.kind.Resource).Namespace(s.namespace)
	if w.kind.PerNode() {
		w.pool = s.namespace + "-" + name
	} else if s.ownNodes {
		w.pool = s.namespace
	}
	s.workloads = append(s.workloads, w)
	if err := s.surround(ctx, w); err != nil {
		return err
	}
	if len(s.workloads) == 1 && !w.kind.PerNode() && s.policy == "" && s.chance(35) {
		s.note("%s (%s) is left for a release to create", w.ref(), w.settings)
		return nil
	}
	return s.create(ctx, w)
}

func (s *story) create(ctx context.Context, w *workload) error {
	size := s.between(2, s.MostPods-1)
	w.watching = s.chance(20) && s.policy == ""
	s.note("create %s (%s) with %d pods, watching=%t", w.ref(), w.settings, size, w.watching)
	if w.kind.PerNode() {
		if err := s.setNodes(ctx, w, size); err != nil {
			return err
		}
	}
	manifest, err := w.manifest(w.template(s.newImage("app")), size, "")
	if err != nil {
		return err
	}
	return s.call(ctx, func() (err error) {
		w.baseline, err = w.apply(ctx, manifest)
		return err
	})
}

func (s *story) round(ctx context.Context) (err error) {
	switch roll := s.IntN(100); {
	case s.policy != "" && roll < 70:
		if err = s.changeUnderPolicy(ctx); err == nil {
			err = s.followPolicy(ctx, s.between(0, 5))
		}
	case s.policy == "" && roll < 8 && s.sound():
		err = s.releaseOneBadImage(ctx)
	case s.policy == "" && roll < 18 && s.sound():
		err = s.releaseIntoObstacle(ctx)
	default:
		err = s.releaseByHand(ctx)
	}
	if err != nil {
		return err
	}
	return s.takeStock(ctx)
}

func (s *story) releaseByHand(ctx context.Context) (err error) {
	var spec api.BatchReleaseSpec
	if first := s.workloads[0]; s.cached(first) != nil {
		spec = s.drawRelease()
	} else if spec, err = s.drawCreate(first); err != nil {
		return err
	}
	if spec.Action != api.ActionScale && s.chance(10) {
		spec.ClassName = fmt.Sprint(s.namespace, "-", s.releases)
		s.note("class %s: %s", spec.ClassName, asJSON(spec.Strategy))
		if err := s.putClass(ctx, spec.ClassName, spec.Strategy); err != nil {
			return err
		}
		spec.Strategy = api.Strategy{}
	}
	if err := s.run(ctx, spec, s.between(0, 5)); err != nil || s.policy != "" || !s.chance(8) {
		return err
	}
	return s.restoreRelease(ctx)
}

// run makes a release, and sees out all that follows from it.
func (s *story) run(ctx context.Context, spec api.BatchReleaseSpec, interferences int) error {
	err := s.release(ctx, spec)
	if err == nil {
		err = s.seeOut(ctx, interferences)
	}
	if err == nil && s.policy != "" {
		err = s.followPolicy(ctx, 0)
	}
	return err
}

// recover shows that one plain release brings a workload back from whatever the story has left it in.
func (s *story) recover(ctx context.Context) error {
	for _, w := range s.existing() {
		if !s.midway(w) && healthy(imageOf(s.cached(w).Spec.Template.Spec)) {
			continue
		}
		if s.policy != "" {
			if err := s.putPolicy(ctx, plainStrategy()); err != nil {
				return err
			}
		}
		if err := s.run(ctx, s.plainUpdate(w), 0); err != nil {
			return err
		}
		if err := s.takeStock(ctx); err != nil {
			return err
		}
		if s.midway(w) {
			return s.broke(5, "a plain release of a good image has left %s held", w.ref())
		}
	}
	return nil
}

// tearDown leaves the namespace, which costs more to delete than all that is in it.
func (s *story) tearDown(ctx context.Context) error {
	var errs []error
	nodes, own := s.nodes, client.MatchingLabels{storyLabel: s.namespace}
	if s.policy != "" {
		errs = append(errs, s.client.DeleteAllOf(ctx, &api.ClusterReleasePolicy{}, own), client.IgnoreNotFound(s.client.Delete(ctx, s.releasePolicy())))
	}
	for _, w := range s.workloads {
		errs, nodes = append(errs, client.IgnoreNotFound(w.client.Delete(ctx, w.name, metav1.DeleteOptions{}))), slices.Concat(nodes, w.nodes)
	}
	for _, node := range nodes {
		errs = append(errs, client.IgnoreNotFound(s.sandbox.RemoveNode(ctx, node)))
	}
	errs = append(errs, s.client.DeleteAllOf(ctx, &api.ReleaseClass{}, own))
	return errors.Join(append(errs, s.client.DeleteAllOf(ctx, &api.BatchRelease{}, client.InNamespace(s.namespace)))...)
}

// await waits until the record passes a test. It breaks a promise if nothing happens for as long as the
// story's patience, or if much happens, to no end, for five times that.
func (s *story) await(ctx context.Context, number int, lack func() string) error {
	limit := time.After(5 * s.Patience)
	for {
		changed := s.recorder.Changed()
		missing := lack()
		if missing == "" {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(s.Patience):
			if keeper := s.keeper.Load(); keeper != nil && keeper != s {
				continue
			}
			return s.broke(number, "nothing has happened for %s, and %s", s.Patience, missing)
		case <-limit:
			return s.broke(number, "after %s, %s", 5*s.Patience, missing)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *story) broke(number int, format string, args ...any) error {
	return broken(breach(number, s.now(), format, args...))
}

func (s *story) existing() []*workload {
	return slices.DeleteFunc(slices.Clone(s.workloads), func(w *workload) bool { return s.cached(w) == nil })
}

// cached is the workload as last seen, or nil.
func (s *story) cached(w *workload) *record.Workload {
	for _, object := range s.recorder.Cached(w.kind.Resource) {
		if found, ok := object.(*record.Workload); ok && found.Name == w.name {
			return found
		}
	}
	return nil
}

// midway reports whether a workload is held.
func (s *story) midway(w *workload) bool {
	now := s.cached(w)
	return now != nil && now.Hold() == api.HoldHeld
}

// pods are a workload's live ones as last seen, a canary's among them.
func (s *story) pods(w *workload) []*corev1.Pod {
	return slices.DeleteFunc(only[*corev1.Pod](s.recorder.Cached(record.Pods)), func(pod *corev1.Pod) bool {
		return pod.Labels["app"] != w.name || !record.Live(pod)
	})
}

func only[T metav1.Object](objects []metav1.Object) (found []T) {
	for _, object := range objects {
		if t, ok := object.(T); ok {
			found = append(found, t)
		}
	}
	return found
}
