package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/synonym"
	"github.com/kiln-operator/kiln/internal/workload/kinds"
)

// releaseFlags are the flags that describe a release.
type releaseFlags struct {
	set *pflag.FlagSet

	name, patch, batchSize, maxInFlight string
	bake, interval, deadline            string
	style, onFailure, service, class    string
	images, batches, gates, pods        []string
	weights                             []string
	labels                              map[string]string
	replicas                            int32
	revision                            int64
	preempt, withPolicy, override       bool
}

// onlyFor lists the actions of the flags that are not for all.
var onlyFor = map[string][]api.Action{
	"image":       {api.ActionUpdate},
	"patch":       {api.ActionUpdate},
	"replicas":    {api.ActionUpdate, api.ActionScale},
	"pods":        {api.ActionRestart, api.ActionScale},
	"to-revision": {api.ActionRollback},
	"style":       {api.ActionUpdate, api.ActionRollback},
	"weights":     {api.ActionUpdate, api.ActionRollback},
	"service":     {api.ActionUpdate, api.ActionRollback},
	// The batches of a Scale are sizes, which a policy's are not.
	"with-policy": {api.ActionUpdate, api.ActionRollback, api.ActionRestart},
	"class":       {api.ActionUpdate, api.ActionRollback, api.ActionRestart},
}

func applies(flag string, action api.Action) bool {
	return action == "" || onlyFor[flag] == nil || slices.Contains(onlyFor[flag], action)
}

// newReleaseFlags gives a verb the flags of an action, or of all for the empty one.
func newReleaseFlags(cmd *cobra.Command, action api.Action) *releaseFlags {
	s := &releaseFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError)}
	f := s.set
	f.StringSliceVar(&s.images, "image", nil, "New image of a container, as `[CONTAINER=]IMAGE`; may be repeated. A workload with one container needs no name")
	f.StringVar(&s.patch, "patch", "", "Strategic merge `patch` of the pod template, in YAML or JSON")
	f.Int32Var(&s.replicas, "replicas", 0, "The `size` to end at")
	f.StringSliceVar(&s.pods, "pods", nil, "The `names` of the pods to restart, or to remove first")
	f.Int64Var(&s.revision, "to-revision", 0, "The `number` in the workload's history to go to (default: the template released before)")
	f.StringSliceVar(&s.batches, "batches", nil, "Pods done after each batch, in total, as in 1,50%; the `counts` of a scale are sizes")
	f.StringVar(&s.batchSize, "batch-size", "", "How many more `pods` each batch after those takes (default 100%)")
	f.StringVar(&s.bake, "bake", "", "How long every batch must stay available, a `duration` such as 5m")
	f.StringSliceVar(&s.gates, "gates", nil, "Where to wait for approval, as `[BATCH:]GATE`: 1:Finish, rest:Start, or Finish for every batch")
	f.StringVar(&s.interval, "interval", "", "The least `duration` between batches")
	f.StringVar(&s.deadline, "deadline", "", "The longest `duration` without progress (default 10m)")
	f.StringVar(&s.maxInFlight, "max-in-flight", "", "The most new `pods` that may be not yet ready")
	f.StringVar(&s.style, "style", "", "The `style`: Rolling (the default), Surge or Canary")
	f.StringSliceVar(&s.weights, "weights", nil, "The `percentages` of requests for new pods in each batch, as in 1,10,50; needs a Gateway API route")
	f.StringVar(&s.service, "service", "", "Split the requests for the Service with this `name` (default with --weights: the workload's name)")
	f.StringVar(&s.onFailure, "on-failure", "", "The `policy` for a failed batch: Pause (the default) or Rollback")
	f.BoolVar(&s.withPolicy, "with-policy", false, "Use the strategy of the workloads' policy, and lay the other flags over it")
	f.StringVar(&s.class, "class", "", "Use the ReleaseClass with this `name`, and lay the other flags over it")
	f.BoolVar(&s.override, "override", false, "Go past any freeze, and let these flags win over a required class; needs the RBAC verb override")
	f.StringVar(&s.name, "name", "", "The release's `name` (default: made from the workload's)")
	f.StringToStringVar(&s.labels, "labels", nil, "The release's labels, as `KEY=VALUE`")
	f.BoolVar(&s.preempt, "preempt", false, "Supersede whatever is running on these workloads")
	f.VisitAll(func(flag *pflag.Flag) {
		if applies(flag.Name, action) {
			cmd.Flags().AddFlag(flag)
		}
	})
	complete(cmd, "on-failure", words(api.OnFailurePause, api.OnFailureRollback))
	if applies("style", action) {
		complete(cmd, "style", words(kinds.Styles()...))
	}
	return s
}

// given lists the flags that were set.
func (s *releaseFlags) given() (names []string) {
	s.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, flag.Name)
		}
	})
	return names
}

func (s *releaseFlags) hasStrategy() bool {
	strategic := []string{"batches", "batch-size", "bake", "gates", "interval", "deadline", "max-in-flight", "style", "on-failure", "weights", "service", "class"}
	return slices.ContainsFunc(strategic, s.set.Changed)
}

// release makes the release that the flags describe.
func (s *releaseFlags) release(action api.Action, refs []api.TargetRef) (*api.BatchRelease, error) {
	for _, name := range s.given() {
		// An empty value is more often an unset shell variable than a wish for the default.
		if value := s.set.Lookup(name).Value.String(); value == "" || value == "[]" {
			return nil, fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
		if !applies(name, action) {
			return nil, fmt.Errorf("--%s is not for action %s; use --action %s", name, action, onlyFor[name][0])
		}
	}
	if err := s.vetRouting(refs); err != nil {
		return nil, err
	}
	target, err := s.target()
	if err != nil {
		return nil, err
	}
	var strategy api.Strategy
	// With a policy or a class, --gates may name one of its batches, so the flags are read once that is known.
	if !s.withPolicy && s.class == "" {
		if strategy, err = s.strategyOver(api.Strategy{}); err != nil {
			return nil, err
		}
	}
	br := &api.BatchRelease{
		ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: s.labels},
		Spec:       api.BatchReleaseSpec{Action: action, Strategy: strategy, Preempt: s.preempt, ClassName: s.class, Override: s.override},
	}
	for _, target.TargetRef = range refs {
		br.Spec.Targets = append(br.Spec.Targets, target)
	}
	if name := refs[0].Name; s.name == "" {
		br.GenerateName = strings.TrimRight(name[:min(len(name), 50)], "-.") + "-"
	}
	return br, nil
}

func (s *releaseFlags) target() (api.Target, error) {
	target := api.Target{Patch: s.patch, Pods: s.pods}
	for _, pair := range s.images {
		container, image, ok := strings.Cut(pair, "=")
		switch {
		case s.bareImage() != "":
			continue
		case !ok || container == "" || image == "":
			return target, fmt.Errorf("--image %q must be CONTAINER=IMAGE, such as app=shop/web:2", pair)
		case container == "*":
			return target, fmt.Errorf("--image takes no *; name each container, or if there is only one write --image %s", image)
		}
		if _, twice := target.Images[container]; twice {
			return target, fmt.Errorf("--image names container %s twice", container)
		}
		if target.Images == nil {
			target.Images = map[string]api.Image{}
		}
		target.Images[container] = api.Image(image)
	}
	if s.set.Changed("replicas") {
		target.Replicas = &s.replicas
	}
	// To kubectl rollout undo, too, revision 0 is the one before.
	if s.revision != 0 {
		target.Revision = &s.revision
	}
	return target, nil
}

// strategyOver lays the flags over a strategy, and keeps all that they do not name. --gates only adds.
func (s *releaseFlags) strategyOver(base api.Strategy) (strategy api.Strategy, err error) {
	for _, flag := range []string{"bake", "interval", "deadline"} {
		value := s.set.Lookup(flag).Value.String()
		if d, err := time.ParseDuration(value); value != "" && (err != nil || d < 0 || value == "0") {
			return strategy, fmt.Errorf("--%s %q must be a duration in s, m or h, such as 30s, 5m or 1h30m", flag, value)
		}
	}
	strategy = *base.DeepCopy()
	strategy.Interval, strategy.Deadline = cmp.Or(api.Duration(s.interval), base.Interval), cmp.Or(api.Duration(s.deadline), base.Deadline)
	strategy.Routing = s.routingOver(strategy.Routing)
	rest := cmp.Or(strategy.Rest, &api.Rest{})
	if strategy.Batches, err = s.batchesOver(strategy.Batches, *rest); err != nil {
		return strategy, err
	}
	if s.bake != "" {
		rest.Bake = api.Duration(s.bake)
		for i := range strategy.Batches {
			strategy.Batches[i].Bake = rest.Bake
		}
	}
	for _, text := range s.gates {
		if err := addGate(text, strategy.Batches, rest); err != nil {
			return strategy, err
		}
	}
	if s.batchSize != "" {
		rest.BatchSize, err = parseCount("batch-size", s.batchSize)
	}
	if s.maxInFlight != "" && err == nil {
		strategy.MaxInFlight, err = parseCount("max-in-flight", s.maxInFlight)
	}
	if s.style != "" && err == nil {
		strategy.Style, err = oneOf("style", s.style, kinds.Styles()...)
		err = advised(err, synonym.StyleFlag(s.style))
	}
	if s.onFailure != "" && err == nil {
		strategy.OnFailure, err = oneOf("on-failure", s.onFailure, api.OnFailurePause, api.OnFailureRollback)
	}
	if rest.BatchSize != nil || rest.Bake != "" || rest.Gates != nil {
		strategy.Rest = rest
	}
	return strategy, err
}

// listed is the flag that lists the batches, and how many it lists.
func (s *releaseFlags) listed() (flag string, count int) {
	if len(s.batches) > 0 {
		return "--batches", len(s.batches)
	}
	return "--weights", len(s.weights)
}

// batchesOver gives the batches the counts of --batches and the weights of --weights. Each keeps all else that the batch
// with its number had, which after the listed ones is the bake and the gates of the rest.
func (s *releaseFlags) batchesOver(listed []api.Batch, rest api.Rest) (batches []api.Batch, err error) {
	flag, count := s.listed()
	if count == 0 {
		return listed, nil
	}
	if n := slices.IndexFunc(listed, func(b api.Batch) bool { return len(b.Targets)+len(b.NodeSelector) > 0 }); n >= 0 {
		return nil, fmt.Errorf("batch %d is for particular workloads or nodes, which %s cannot say; leave out %[2]s", n+1, flag)
	}
	for i := range count {
		batch := api.Batch{Bake: rest.Bake, Gates: slices.Clone(rest.Gates)}
		if i < len(listed) {
			batch = listed[i]
		}
		if i < len(s.batches) {
			batch.Replicas, err = parseCount("batches", s.batches[i])
		}
		if i < len(s.weights) && err == nil {
			batch.Weight, err = parseWeight(s.weights[i])
		}
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

var allGates = []api.Gate{api.GateStart, api.GateTraffic, api.GateFinish}

// addGate reads GATE, BATCH:GATE or rest:GATE.
func addGate(text string, batches []api.Batch, rest *api.Rest) error {
	where, name, placed := strings.Cut(strings.TrimSpace(text), ":")
	if !placed {
		name = where
	}
	gate, err := oneOf("gates", name, allGates...)
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(where)
	if placed && where != "rest" && (err != nil || number < 1 || number > len(batches)) {
		return fmt.Errorf("--gates %q names a batch that is not listed; for those after the listed ones write rest:%s", text, gate)
	}
	for i := range batches {
		if (!placed || number == i+1) && !slices.Contains(batches[i].Gates, gate) {
			batches[i].Gates = append(batches[i].Gates, gate)
		}
	}
	if (!placed || where == "rest") && !slices.Contains(rest.Gates, gate) {
		rest.Gates = append(rest.Gates, gate)
	}
	return nil
}

func parseCount(flag, text string) (*intstr.IntOrString, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.ParseUint(digits, 10, 31)
	switch {
	case err != nil || percent && n > 100:
		return nil, fmt.Errorf("--%s has %q, which is neither a number of pods nor a whole percentage up to 100%%", flag, text)
	case percent:
		return new(intstr.FromString(fmt.Sprintf("%d%%", n))), nil
	}
	return new(intstr.FromInt32(int32(n))), nil
}

// oneOf finds a value in any case.
func oneOf[T ~string](flag, text string, values ...T) (T, error) {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = string(value)
		if strings.EqualFold(text, names[i]) {
			return value, nil
		}
	}
	return "", fmt.Errorf("--%s has %q; it must be one of %s", flag, text, strings.Join(names, ", "))
}
