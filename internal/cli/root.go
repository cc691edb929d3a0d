// Package cli has the verbs of kubectl kiln. They write a release's spec and never its status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/render"
)

// The exit codes. 2 is left out, as it is what a Go program that crashes exits with.
const (
	ExitOK          = 0
	ExitError       = 1
	ExitFailed      = 3
	ExitAwaiting    = 4
	ExitSuperseded  = 5
	ExitTimeout     = 6
	ExitInterrupted = 130
)

// exitCode ends a verb that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := newRoot(&env{IOStreams: streams, config: genericclioptions.NewConfigFlags(true)})
	root.SetArgs(append([]string{}, args...))
	work, stop := context.WithCancel(ctx)
	defer stop()
	var code exitCode
	switch err := root.ExecuteContext(work); {
	case err == nil:
		return ExitOK
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		return ExitInterrupted
	default:
		printError(streams.ErrOut, err)
		return ExitError
	}
}

func printError(out io.Writer, err error) {
	lead := "error: "
	for line := range strings.Lines(explain(err)) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(out, lead+render.Clean(line))
			lead = "  "
		}
	}
}

func newRoot(e *env) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-kiln",
		Short: "Release changes to workloads in batches",
		Long: `Release changes to workloads in batches.

A verb that follows or steers a release takes its name, or KIND/NAME of a workload, such as deploy/web.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kiln"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(e.In)
	root.SetOut(e.Out)
	root.SetErr(e.ErrOut)
	// Nothing here asks discovery, so there is nothing to cache.
	e.config.CacheDir = nil
	e.config.AddFlags(root.PersistentFlags())
	e.flags = root.PersistentFlags()
	complete(root, "context", e.completeContexts)
	complete(root, "namespace", e.completeNamespaces)

	group := func(id, title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, verb := range verbs {
			verb.GroupID = id
			if verb.Name() != "version" && verb.ValidArgsFunction == nil {
				verb.ValidArgsFunction = e.completeSubjects
			}
			verb.Flags().VarP(&e.output, "output", "o", "Print json or yaml in place of text")
			complete(verb, "output", words("json", "yaml"))
			root.AddCommand(verb)
		}
	}
	group("begin", "Begin:", newPlan(e), newCheck(e), newStart(e, api.ActionUpdate), newStart(e, api.ActionRestart),
		newStart(e, api.ActionScale), newStart(e, api.ActionRollback), newImport(e))
	group("look", "Look:", newList(e), newStatus(e), newDiff(e), newWait(e), newHistory(e), newDashboard(e), newVersion(e))
	group("steer", "Steer:", newApprove(e), newPromote(e), newPause(e, true), newPause(e, false), newRetry(e), newSkip(e), newCancel(e), newUnhold(e))
	group("incident", "In an incident:", newFreeze(e), newUnfreeze(e), newOverride(e))
	addSynonyms(root)
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// subjects checks the number of arguments.
func subjects(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("give a release's name, or KIND/NAME of a workload"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("%q is one argument too many (a workload is written KIND/NAME)", args[most]))
		}
		return nil
	}
}
