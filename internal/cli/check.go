package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/check"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/preview"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/trial"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/question"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
)

type checker struct {
	*env
	files, only             []string
	address, classNamespace string
	yes                     bool
}

func newCheck(e *env) *cobra.Command {
	c := &checker{env: e}
	cmd := &cobra.Command{
		Use:   "check (-f FILE | RELEASE | KIND/NAME | policy/NAME)",
		Short: "Try a strategy's queries on the present pods, changing nothing",
		Long: `Ask the prometheus, json and compare checks of a release or a policy once, about the pods that
exist now, and show each query with what it gave. It exits with 3 unless all of them pass.

The requests are sent from this machine, and Secrets are read with your rights. To reach a server
inside the cluster, use kubectl port-forward and --url.`,
		Example: `  kubectl kiln check -f policy.yaml
  kubectl kiln check deployment/web --only errors --url http://localhost:9090`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args)+min(len(c.files), 1) != 1 {
				return usageError(cmd, errors.New("give either -f FILE, or one release's name, KIND/NAME or policy/NAME"))
			}
			return c.run(cmd.Context(), args)
		},
	}
	cmd.Flags().StringArrayVarP(&c.files, "filename", "f", nil, "A `file` of manifests, or - for standard input; may be repeated")
	cmd.Flags().StringSliceVar(&c.only, "only", nil, "Ask only the checks with these `names`")
	cmd.Flags().StringVar(&c.address, "url", "", "Ask this `address`, such as http://localhost:9090, in place of the checks' own server")
	cmd.Flags().StringVar(&c.classNamespace, "class-namespace", "kiln-system", "Kiln's own `namespace`, which has the Secrets that a class names")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Send the json requests of a release or policy in the cluster without asking")
	return cmd
}

func (c *checker) run(ctx context.Context, args []string) error {
	var trials []trial.Trial
	var err error
	if len(args) > 0 {
		trials, err = c.fromCluster(ctx, args[0])
	} else {
		trials, err = c.fromFiles(ctx)
	}
	if err != nil {
		return err
	}
	servers, err := c.choose(trials)
	if err != nil {
		return err
	}
	instead, err := c.insteadOf(servers)
	if err != nil {
		return err
	}
	if len(args) > 0 && instead == nil {
		if err := c.confirmRequests(ctx, trials); err != nil {
			return err
		}
	}
	var results []view.Trial
	for _, t := range slices.DeleteFunc(trials, func(t trial.Trial) bool { return len(t.Checks) == 0 }) {
		t.ClassNamespace = c.classNamespace
		q, notes, err := t.Question(ctx)
		if err != nil {
			return err
		}
		c.say("%s: %s", t.Of, strings.Join(notes, "; "))
		for _, check := range t.Checks {
			results = append(results, t.Ask(ctx, q, check, instead))
			if ctx.Err() != nil {
				return ctx.Err()
			}
			fmt.Fprint(c.text(), render.Trial(results[len(results)-1], c.renderOptions()))
		}
	}
	return c.conclude(results)
}

// confirmRequests asks before json requests that somebody else may have written. They can post anything to any address
// that this machine reaches, such as a kubectl proxy on localhost.
func (c *checker) confirmRequests(ctx context.Context, trials []trial.Trial) error {
	var servers []string
	for _, t := range trials {
		for _, check := range t.Checks {
			if check.JSON != nil || check.Compare != nil && check.Compare.JSON != nil {
				servers = append(servers, trial.Server(check))
			}
		}
	}
	notice := fmt.Sprintf("the json requests of %s would be sent from this machine to %s", trials[0].Of, strings.Join(distinct(servers), ", "))
	switch {
	case len(servers) == 0 || c.yes:
		return nil
	case !c.interactive():
		return errors.New(notice + "; if you trust them, add --yes")
	}
	return c.confirm(ctx, "If you go on, "+notice+". Go on?")
}

func (c *checker) conclude(results []view.Trial) error {
	if err := c.print(results); err != nil {
		return err
	}
	unreachable := func(t view.Trial) bool {
		return t.Answer == question.Broken && (strings.Contains(t.Message, "dial tcp") || strings.Contains(t.Message, "no reply in time"))
	}
	if c.address == "" && slices.ContainsFunc(results, unreachable) {
		c.say("The requests came from this machine. For a server inside the cluster, use kubectl port-forward and --url.")
	}
	if slices.ContainsFunc(results, func(t view.Trial) bool { return t.Answer != "" && t.Answer != question.Pass }) {
		return exitCode(ExitFailed)
	}
	return nil
}

// choose leaves each trial with the checks that --only names, and lists the servers that those ask.
func (c *checker) choose(trials []trial.Trial) (servers []string, err error) {
	var names []string
	for i, t := range trials {
		if err := t.Validate(); err != nil {
			return nil, err
		}
		trials[i].Checks = nil
		for _, check := range t.Checks {
			names = append(names, check.Name)
			if len(c.only) == 0 || slices.Contains(c.only, check.Name) {
				trials[i].Checks, servers = append(trials[i].Checks, check), append(servers, trial.Server(check))
			}
		}
	}
	for _, name := range c.only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no check %s; there is %s", name, cmp.Or(phrase.List(distinct(names), 16), "none at all"))
		}
	}
	servers = distinct(servers)
	if len(servers) == 0 {
		return nil, errors.New("there is no prometheus, json or compare check to ask")
	}
	return servers, nil
}

// distinct sorts texts, and drops repeats and the empty one.
func distinct(texts []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), func(text string) bool { return text == "" })
}

// insteadOf reads --url. It stands for one server only, or it would be sent the credentials of others.
func (c *checker) insteadOf(servers []string) (*url.URL, error) {
	if c.address == "" {
		return nil, nil
	}
	given, err := url.Parse(strings.TrimSuffix(c.address, "/"))
	switch {
	case err != nil || given.Scheme != "http" && given.Scheme != "https" || given.Host == "" || *given != url.URL{Scheme: given.Scheme, Host: given.Host}:
		return nil, errors.New("--url takes only a scheme, a host and a port, such as http://localhost:9090; the check's own path is kept")
	case len(servers) > 1:
		return nil, fmt.Errorf("--url stands for one server, but the checks ask %s; choose among them with --only", phrase.List(servers, 5))
	}
	return given, nil
}

func (c *checker) fromFiles(ctx context.Context) (trials []trial.Trial, err error) {
	all, err := c.readManifests(c.files)
	if err != nil {
		return nil, err
	}
	hasSecret := func(c api.Check) bool { return c.Job == nil && check.HasDependencies(c) }
	for _, rc := range all.Classes {
		if slices.ContainsFunc(rc.Spec.Strategy.Checks, hasSecret) && !c.flags.Changed("class-namespace") {
			return nil, fmt.Errorf("class %s would send Secrets of Kiln's own namespace to the addresses in the file; to allow that, give --class-namespace", rc.Name)
		}
	}
	client, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if len(all.Releases)+len(all.Policies) == 0 {
		return nil, errors.New("checks are tried on the pods of a release or a policy; to try those of a class, add one that names it")
	}
	client.Planned = all.Classes
	for _, br := range all.Releases {
		// A status could claim that a check of the file's is a class's.
		br.Status = api.BatchReleaseStatus{}
		br.Name = cmp.Or(br.Name, br.GenerateName, "unnamed")
		in, err := c.clientFor(client, "release "+br.Name, br.Namespace)
		if err != nil {
			return nil, err
		}
		t, err := trialOfRelease(ctx, in, br)
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	for _, rp := range all.Policies {
		in, err := c.clientFor(client, "policy "+rp.Name, rp.Namespace)
		if err != nil {
			return nil, err
		}
		more, err := trialsOfPolicy(ctx, in, rp)
		if err != nil {
			return nil, err
		}
		trials = append(trials, more...)
	}
	return trials, nil
}

func (c *checker) fromCluster(ctx context.Context, arg string) ([]trial.Trial, error) {
	name, err := kube.ParsePolicy(arg)
	if err != nil {
		return nil, err
	}
	if name == "" {
		return c.fromSubject(ctx, arg)
	}
	client, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	rp, err := client.Policy(ctx, name)
	if err != nil {
		return nil, err
	}
	return trialsOfPolicy(ctx, client, rp)
}

// fromSubject takes a workload's checks from its unfinished release, or else its policy, or else its last release.
func (c *checker) fromSubject(ctx context.Context, arg string) ([]trial.Trial, error) {
	client, subject, err := c.resolve(ctx, arg)
	if err != nil {
		return nil, err
	}
	br, noRelease := client.Current(ctx, subject)
	if ref := subject.Workload; subject.Release == "" && (noRelease != nil || br.Finished()) {
		found, _, err := client.Get(ctx, ref)
		if err != nil || found == nil {
			return nil, cmp.Or(err, client.Missing(ref))
		}
		rp, err := client.PolicyFor(ctx, ref, found.GetLabels())
		if err != nil {
			return nil, err
		}
		if rp != nil {
			t, err := trialOfPolicy(ctx, client, rp, []api.TargetRef{ref})
			return []trial.Trial{t}, err
		}
	}
	if noRelease != nil {
		return nil, noRelease
	}
	t, err := trialOfRelease(ctx, client, br)
	return []trial.Trial{t}, err
}

func trialOfRelease(ctx context.Context, client *kube.Client, br *api.BatchRelease) (trial.Trial, error) {
	t := trial.Trial{
		Client: client, Name: br.Name, Of: "release " + br.Name,
		Targets: releasestatus.Refs(br.Spec), Checks: br.EffectiveStrategy().Checks, Batch: br.Status.CurrentBatch,
	}
	if br.Status.Class != nil {
		t.OfClass = br.Status.Class.Checks
		return t, nil
	}
	return t.WithClass(ctx, br.Spec.ClassName)
}

func trialOfPolicy(ctx context.Context, client *kube.Client, rp *api.ReleasePolicy, refs []api.TargetRef) (trial.Trial, error) {
	t := trial.Trial{Client: client, Name: rp.Name, Of: "policy " + rp.Name, Targets: refs, Checks: rp.Spec.Strategy.Checks}
	return t.WithClass(ctx, rp.Spec.ClassName)
}

func trialsOfPolicy(ctx context.Context, client *kube.Client, rp *api.ReleasePolicy) (trials []trial.Trial, err error) {
	groups, err := preview.Covered(ctx, client, rp)
	if err != nil {
		return nil, err
	}
	for _, refs := range groups {
		t, err := trialOfPolicy(ctx, client, rp, refs)
		if err != nil {
			return nil, err
		}
		trials = append(trials, t)
	}
	return trials, nil
}
