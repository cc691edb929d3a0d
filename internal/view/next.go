package view

import (
	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/next"
)

// Command is a command line of the plugin. scope is the flags that choose the cluster and the namespace.
func Command(scope string, words ...string) string { return next.Scope(scope).Kiln(words...) }

// ApproveCommand opens one gate and no other, however often it is run.
func ApproveCommand(scope, release string, gate api.Approval) string {
	return next.Approve(release, gate, next.Scope(scope)).Command
}

// Next lists the commands that a release waits for, of which a person is to choose one.
func Next(br *api.BatchRelease, scope string) []string {
	return commandsOf(next.OfRelease(br, next.Scope(scope)))
}

func commandsOf(steps []api.NextStep) (commands []string) {
	for _, step := range steps {
		commands = append(commands, step.Command)
	}
	return commands
}
