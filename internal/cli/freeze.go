package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/freeze"
)

// freezer is freeze or unfreeze.
type freezer struct {
	*env
	allNamespaces        bool
	namespaces, selector selectorFlag
	reason               reasonFlag
	length               time.Duration
	labels               map[string]string
}

func (f *freezer) bind(cmd *cobra.Command, run func(ctx context.Context, client *kube.Client, name string) error) *cobra.Command {
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "The freeze is of all namespaces, and not of the present one")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return usageError(cmd, fmt.Errorf("%q is one argument too many", args[1]))
		case len(args) == 1 && len(validation.IsDNS1123Subdomain(args[0])) > 0:
			return usageError(cmd, fmt.Errorf("%q cannot be the name of a freeze; to stop the release of one workload, use pause", args[0]))
		case (f.allNamespaces || f.namespaces.Selector != nil) && f.flags.Changed("namespace"), f.allNamespaces && f.namespaces.Selector != nil:
			return usageError(cmd, errors.New("choose the namespaces in one way only"))
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := f.connect(cmd.Context())
		if err != nil {
			return err
		}
		name := "incident"
		if len(args) > 0 {
			name = args[0]
		} else if !f.allNamespaces && f.namespaces.Selector == nil {
			name += "-" + client.Namespace
		}
		return run(cmd.Context(), client, name)
	}
	return cmd
}

func newFreeze(e *env) *cobra.Command {
	f := &freezer{env: e}
	cmd := &cobra.Command{
		Use: "freeze [NAME] --reason TEXT", Short: "Stop releases from moving pods forward",
		Long: `Stop the releases of a namespace, or of all, from moving pods forward, by creating a ReleaseFreeze.
Running releases stop where they are. Rollbacks go on.

The name defaults to incident-NAMESPACE, or to incident for several namespaces.`,
		Example: `  kubectl kiln freeze -A --reason INC-204
  kubectl kiln freeze -n shop --for 2h --reason load-test`,
		ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("for") && f.length < time.Second {
				return usageError(cmd, errors.New("--for must be at least 1s"))
			}
			return needsReason(cmd, "a freeze")
		},
	}
	cmd.Flags().Var(&f.reason, "reason", "Why, in one line; every release that is stopped shows it")
	cmd.Flags().DurationVar(&f.length, "for", 0, "End the freeze after this long (default: when someone runs unfreeze)")
	cmd.Flags().Var(&f.namespaces, "namespace-selector", "Freeze the namespaces with these labels, such as env=prod")
	cmd.Flags().VarP(&f.selector, "selector", "l", "Freeze only the workloads with these labels, such as tier=web")
	cmd.Flags().StringToStringVar(&f.labels, "labels", nil, "The freeze's own labels, as `KEY=VALUE`")
	return f.bind(cmd, f.freeze)
}

func (f *freezer) freeze(ctx context.Context, client *kube.Client, name string) error {
	spec, where, err := f.spec(client.Namespace)
	if err != nil {
		return err
	}
	stored, err := client.Freezes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		stored, err = client.Freezes().Create(ctx, &api.ReleaseFreeze{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: f.labels}, Spec: spec}, metav1.CreateOptions{FieldManager: api.PluginFieldManager})
	case err != nil, equality.Semantic.DeepEqual(stored.Spec, spec):
	case freeze.PeriodOf(stored.Spec, time.Now()) == freeze.Period{}:
		// It has ended, and the name is free for the next incident.
		stored.Spec, stored.Labels = spec, labels.Merge(stored.Labels, f.labels)
		stored, err = client.Freezes().Update(ctx, stored, metav1.UpdateOptions{FieldManager: api.PluginFieldManager})
	default:
		return fmt.Errorf("freeze %s exists already, and is not the same (%s); give this one another name, or look at that with kubectl describe releasefreeze %[1]s",
			name, stored.Spec.Reason)
	}
	if err != nil {
		return kube.Unserved(err)
	}
	f.say("Releases %s are stopped by %s", where, freeze.Describe(&api.ActiveFreeze{Name: name, Reason: spec.Reason, Until: spec.Until}))
	f.say("To end it: %s", f.command("unfreeze", name))
	return f.print(typedFreeze(stored))
}

// spec is the freeze that the flags describe, and its releases in words.
func (f *freezer) spec(namespace string) (spec api.ReleaseFreezeSpec, where string, err error) {
	spec.Reason, where = string(f.reason), "in all namespaces"
	switch {
	case f.namespaces.Selector != nil:
		spec.NamespaceSelector, err = f.namespaces.inAPI("namespace-selector")
		where = "in the namespaces with the labels " + f.namespaces.String()
	case !f.allNamespaces:
		spec.NamespaceSelector = &api.Selector{MatchLabels: map[string]api.LabelValue{corev1.LabelMetadataName: api.LabelValue(namespace)}}
		where = "in namespace " + namespace
	}
	if f.selector.Selector != nil && err == nil {
		spec.Selector, err = f.selector.inAPI("selector")
		where = fmt.Sprintf("of the workloads with the labels %s %s", &f.selector, where)
	}
	if f.length > 0 {
		spec.Until = &metav1.Time{Time: time.Now().Add(f.length).Truncate(time.Second)}
	}
	return spec, where, err
}

func newUnfreeze(e *env) *cobra.Command {
	f := &freezer{env: e}
	return f.bind(&cobra.Command{
		Use: "unfreeze [NAME]", Short: "End a freeze, so that its releases go on",
		Long:    "End a freeze by deleting it, so that its releases go on. The name defaults to the one that freeze gives.",
		Example: "  kubectl kiln unfreeze -A",
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return e.ask(cmd, typed, func(ctx context.Context, client *kube.Client) (names []string, err error) {
				for _, active := range activeFreezes(ctx, client) {
					names = append(names, active.Name)
				}
				return names, nil
			}), cobra.ShellCompDirectiveNoFileComp
		},
	}, f.unfreeze)
}

func (f *freezer) unfreeze(ctx context.Context, client *kube.Client, name string) error {
	stored, err := client.Freezes().Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		if len(stored.Spec.Windows) > 0 {
			return fmt.Errorf("freeze %s recurs, and ending it would end it for good; let one release through with override, or run: kubectl delete releasefreeze %[1]s", name)
		}
		err = client.Freezes().Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(stored.UID)))
	}
	others := slices.DeleteFunc(activeFreezes(ctx, client), func(other *api.ActiveFreeze) bool { return other.Name == name })
	switch {
	case apierrors.IsNotFound(err) && len(others) > 0:
		return fmt.Errorf("there is no freeze %s; there is %s", name, freeze.Describe(others[0]))
	case apierrors.IsNotFound(err):
		f.say("There is no freeze %s, and no other is active", name)
		return nil
	case err != nil:
		return err
	}
	f.say("Deleted freeze %s", name)
	for _, other := range others {
		f.say("Still active: %s", freeze.Describe(other))
	}
	return f.print(typedFreeze(stored))
}

// activeFreezes is for hints, and so is empty if freezes cannot be listed.
func activeFreezes(ctx context.Context, client *kube.Client) (all []*api.ActiveFreeze) {
	list, err := client.Freezes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for i := range list.Items {
		if active, _ := freeze.Active([]*api.ReleaseFreeze{&list.Items[i]}, time.Now()); active != nil {
			all = append(all, active)
		}
	}
	return all
}
