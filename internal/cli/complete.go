package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/kube"
	"github.com/kiln-operator/kiln/internal/cli/render"
)

// complete sets a flag's completion. It can fail only for a flag that the verb does not have.
func complete(cmd *cobra.Command, flag string, f cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, f))
}

func words[T ~string](values ...T) cobra.CompletionFunc {
	choices := make([]string, len(values))
	for i, value := range values {
		choices[i] = string(value)
	}
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

// ask gives the cluster a moment to answer. A shell has nowhere to show an error, so there are then no choices.
func (e *env) ask(cmd *cobra.Command, typed string, list func(context.Context, *kube.Client) ([]string, error)) []string {
	ctx, stop := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer stop()
	client, err := e.connect(ctx)
	if err != nil {
		return nil
	}
	choices, _ := list(ctx, client)
	return startingWith(typed, choices)
}

func startingWith(typed string, choices []string) []string {
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) || choice != render.Clean(choice) })
}

func (e *env) completeSubjects(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if cmd.Args != nil && cmd.Args(cmd, append(args, typed)) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	prefix := typed[:strings.Index(typed, "/")+1]
	if policy, _ := kube.ParsePolicy(prefix + "name"); policy != "" && strings.Contains(cmd.Use, "policy/") {
		return e.ask(cmd, typed, func(ctx context.Context, client *kube.Client) (names []string, err error) {
			list, err := client.Policies().List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, policy := range list.Items {
				names = append(names, prefix+policy.Name)
			}
			return names, nil
		}), cobra.ShellCompDirectiveNoFileComp
	}
	subject, err := kube.ParseSubject(prefix + "name")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	choices := e.ask(cmd, typed, func(ctx context.Context, client *kube.Client) (names []string, err error) {
		if subject.Release == "" {
			refs, err := client.Siblings(ctx, subject.Workload, &api.Selector{})
			for _, ref := range refs {
				names = append(names, prefix+ref.Name)
			}
			return names, err
		}
		releases, err := client.History(ctx)
		for _, br := range releases {
			if !br.Finished() || cmd.GroupID != "steer" && cmd.Name() != "override" {
				names = append(names, prefix+br.Name)
			}
		}
		return names, err
	})
	if kinds := startingWith(typed, kube.KindPrefixes()); prefix == "" && len(kinds) > 0 {
		return append(choices, kinds...), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}

func (e *env) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return e.ask(cmd, typed, func(ctx context.Context, client *kube.Client) (names []string, err error) {
		local, err := client.Cluster(ctx, "")
		if err != nil {
			return nil, err
		}
		list, err := local.Core.Namespaces().List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, namespace := range list.Items {
			names = append(names, namespace.Name)
		}
		return names, nil
	}), cobra.ShellCompDirectiveNoFileComp
}

func (e *env) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := e.config.ToRawKubeConfigLoader().RawConfig()
	return startingWith(typed, slices.Sorted(maps.Keys(config.Contexts))), cobra.ShellCompDirectiveNoFileComp
}
