// Package steer says what each verb that controls a release does to its spec. It is pure, and shared by the command line
// and the dashboard.
package steer

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
)

// An Intent is what a verb means for one release. It is settled before anyone is asked, from the version that they are
// shown, so a gate that the release reaches while the question is open stays shut.
type Intent struct {
	// What is the edit in words, such as "open the Finish gate of batch 1".
	What string
	// Edit changes a release's spec, and says what it has done or why there was nothing to do. It is asked again if the
	// release changes before the write.
	Edit func(br *api.BatchRelease) (said string, err error)
}

// Try runs the edit on a copy of a release, and reports whether it changes anything.
func (i Intent) Try(br *api.BatchRelease) (changes bool, err error) {
	edited := br.DeepCopy()
	_, err = i.Edit(edited)
	return !equality.Semantic.DeepEqual(br.Spec, edited.Spec), err
}

// Verbs makes intents.
type Verbs struct {
	// Scope is the flags that choose the cluster and the namespace, for the commands that messages suggest.
	Scope string
}

func (v Verbs) command(words ...string) string { return view.Command(v.Scope, words...) }

// Steerable refuses a release that is ending. One that is about to succeed may still have pods to move.
func (v Verbs) Steerable(br *api.BatchRelease) error {
	switch {
	case br.Finished():
		return fmt.Errorf("release %s has finished as %s, which is final; make another with kubectl kiln start or rollback", br.Name, br.Status.Result)
	case releasestatus.EndsEarly(br) || br.Spec.Cancel != "" || br.DeletionTimestamp != nil:
		return fmt.Errorf("release %s is ending already; see %s", br.Name, v.command("status", br.Name))
	}
	return nil
}

// NotNow refuses a verb that the release's state does not call for.
func (v Verbs) NotNow(br *api.BatchRelease, format string, args ...any) error {
	next := append(view.Next(br, v.Scope), v.command("status", br.Name))
	return fmt.Errorf("release %s %s\n%s\nNext: %s", br.Name, fmt.Sprintf(format, args...), render.Clean(view.Message(br)), next[0])
}
