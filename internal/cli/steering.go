package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/steer"
	"github.com/kiln-operator/kiln/internal/next"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

// An intent is what a command line means for one release.
type intent struct {
	steer.Intent
	// doubt is set if the command could be the last one run again, which only a person can rule out.
	doubt *doubt
}

// doubt has the release's state, the question for a person, and the command that leaves no doubt.
type doubt struct{ state, question, exact string }

// step is a release, and what is to be done to it.
type step struct {
	release *api.BatchRelease
	intent
	// writes is false if the release is as it should be already.
	writes bool
}

// steerer runs a verb that edits releases.
type steerer struct {
	*env
	verb     string
	choose   func(*api.BatchRelease) (intent, error)
	selector selectorFlag
	reason   reasonFlag
	yes      bool

	// single means that the command names one release or workload, and nothing else.
	single bool
	steps  []step
	failed bool
}

// steering makes a verb that edits releases. choose sees each first, and settles what is meant.
func steering(e *env, cmd *cobra.Command, choose func(*api.BatchRelease) (intent, error)) *cobra.Command {
	s := &steerer{env: e, verb: cmd.Use, choose: choose}
	cmd.Use += " ((RELEASE | KIND/NAME | policy/NAME)... | -l SELECTOR)"
	cmd.Flags().VarP(&s.selector, "selector", "l", "Act on the unfinished releases with these labels, such as app.kubernetes.io/part-of=shop")
	cmd.Flags().Var(&s.reason, "reason", "Why, in one line; the release keeps it with your name")
	cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "Do not ask on a terminal, but act as in a script")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch selects := s.selector.Selector != nil; {
		case selects && len(args) > 0:
			return usageError(cmd, errors.New("give either names or --selector"))
		case selects && s.selector.Empty():
			// An unset variable in a script must not stand for every release.
			return usageError(cmd, errors.New("--selector is empty"))
		case selects:
			return nil
		case len(args) > 1 && kube.IsKind(args[0]):
			return subjects(1, 1)(cmd, args)
		}
		return subjects(1, len(args))(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return s.run(cmd.Context(), args) }
	return cmd
}

func (s *steerer) run(ctx context.Context, args []string) error {
	subjects, policies, err := parseSteered(args)
	if err != nil {
		return err
	}
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	s.single = len(subjects) == 1 && len(policies) == 0
	for _, subject := range subjects {
		s.report(ctx, s.addNamed(ctx, client, subject))
	}
	for _, policy := range policies {
		s.nameHandMade(ctx, client, policy)
		s.report(ctx, s.addSelected(ctx, client, labels.SelectorFromSet(labels.Set{api.LabelPolicy: policy})))
	}
	if s.selector.Selector != nil {
		s.report(ctx, s.addSelected(ctx, client, s.selector.Selector))
	}
	if err := s.showAndAsk(ctx); err != nil {
		return err
	}
	var done []*api.BatchRelease
	for _, step := range s.steps {
		br, err := s.write(ctx, client, step)
		if s.report(ctx, err); err == nil {
			done = append(done, br)
		}
	}
	switch {
	case !s.single:
		err = s.print(typedList(done))
	case len(done) == 1:
		err = s.print(typed(done[0]))
	}
	switch {
	case s.failed && ctx.Err() != nil:
		return ctx.Err()
	case s.failed && err == nil:
		return exitCode(ExitError)
	}
	return err
}

// parseSteered reads every argument before anything is done.
func parseSteered(args []string) (subjects []kube.Subject, policies []string, err error) {
	for _, arg := range args {
		policy, err := kube.ParsePolicy(arg)
		if err != nil {
			return nil, nil, err
		}
		if policy != "" {
			policies = append(policies, policy)
			continue
		}
		subject, err := kube.ParseSubject(arg)
		if err != nil {
			return nil, nil, err
		}
		subjects = append(subjects, subject)
	}
	return subjects, policies, nil
}

// report prints the failure of one release, so that the others can go on.
func (s *steerer) report(ctx context.Context, err error) {
	if err == nil {
		return
	}
	s.failed = true
	if ctx.Err() == nil {
		printError(s.ErrOut, err)
	}
}

func (s *steerer) addNamed(ctx context.Context, client *kube.Client, subject kube.Subject) error {
	br, err := client.Current(ctx, subject)
	if err != nil {
		return err
	}
	step, err := s.plan(br)
	if err != nil {
		return err
	}
	return s.add(step)
}

// nameHandMade tells of the releases that status and wait count as a policy's, but that the policy has not made. They are
// not steered with it: one may be the rollback that someone has just started.
func (s *steerer) nameHandMade(ctx context.Context, client *kube.Client, name string) {
	// An approver need not be able to read policies.
	policy, err := client.Policy(ctx, name)
	if err != nil {
		return
	}
	// addSelected reports releases that cannot be listed.
	releases, _ := client.Unfinished(ctx, labels.Everything())
	for _, br := range releases {
		named := slices.ContainsFunc(s.steps, func(other step) bool { return other.release.UID == br.UID })
		if !named && br.Labels[api.LabelPolicy] != name && view.ReportsOn(policy, br) {
			s.leaveAlone(fmt.Sprintf("release %s was not made by policy %s; to %s it, give its name", br.Name, name, s.verb))
		}
	}
}

func (s *steerer) leaveAlone(why string) { fmt.Fprintln(s.ErrOut, render.Clean("Left alone: "+why)) }

// addSelected leaves alone the releases whose state does not call for the verb. It fails if that is all of them.
func (s *steerer) addSelected(ctx context.Context, client *kube.Client, selector labels.Selector) error {
	releases, err := client.Unfinished(ctx, selector)
	if err != nil {
		return err
	}
	if len(releases) == 0 {
		return fmt.Errorf("no unfinished release in namespace %s has the labels %s; see %s",
			client.Namespace, selector, next.Scope(s.scope()).Kubectl("get br --show-labels"))
	}
	found := false
	for _, br := range releases {
		step, err := s.plan(br)
		if err != nil {
			why, _, _ := strings.Cut(err.Error(), "\n")
			s.leaveAlone(why)
			continue
		}
		found = true
		s.report(ctx, s.add(step))
	}
	if !found {
		return fmt.Errorf("there is nothing to %s among the releases that match %s", s.verb, selector)
	}
	return nil
}

// plan tries the verb on a copy of the release.
func (s *steerer) plan(br *api.BatchRelease) (step, error) {
	meant, err := s.choose(br)
	if err != nil {
		return step{}, err
	}
	writes, err := meant.Try(br)
	return step{release: br, intent: meant, writes: writes}, err
}

// add takes each release once, however many of the arguments lead to it.
func (s *steerer) add(planned step) error {
	switch {
	case slices.ContainsFunc(s.steps, func(other step) bool { return other.release.UID == planned.release.UID }):
	case planned.doubt != nil && !s.asks():
		return fmt.Errorf("release %s %s\nIf you mean that one, name it: %s", planned.release.Name, planned.doubt.state, planned.doubt.exact)
	default:
		s.steps = append(s.steps, planned)
	}
	return nil
}

func (s *steerer) asks() bool { return s.interactive() && !s.yes }

// showAndAsk shows what will be touched, on the stream that the question is on. A command with one name is asked about
// only if there is a doubt: a script may run on a terminal too, as it does in some CI systems.
func (s *steerer) showAndAsk(ctx context.Context) error {
	var shown []render.Step
	for _, step := range s.steps {
		if step.writes {
			shown = append(shown, render.Step{Release: step.release, What: step.What})
		}
	}
	if len(shown) == 0 || ctx.Err() != nil || s.single && !s.interactive() {
		return ctx.Err()
	}
	fmt.Fprint(s.ErrOut, render.Steps(shown, s.renderOptionsFor(s.ErrOut)))
	switch first := s.steps[0]; {
	case !s.asks():
	case !s.single:
		return s.confirm(ctx, fmt.Sprintf("%s%s %s?", strings.ToUpper(s.verb[:1]), s.verb[1:], phrase.Plural(len(shown), "release", "releases")))
	case first.doubt != nil:
		return s.confirm(ctx, fmt.Sprintf("Release %s %s. %s", first.release.Name, first.doubt.state, first.doubt.question))
	}
	return nil
}

func (s *steerer) write(ctx context.Context, client *kube.Client, step step) (*api.BatchRelease, error) {
	var said string
	br, err := client.Steer(ctx, step.release, string(s.reason), func(br *api.BatchRelease) (err error) {
		said, err = step.Edit(br)
		return err
	})
	if err == nil {
		s.say("Release %s: %s", br.Name, said)
	}
	return br, err
}
