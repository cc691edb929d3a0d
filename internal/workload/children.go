package workload

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kiln-operator/kiln/internal/document"
	"github.com/kiln-operator/kiln/internal/workload/patch"
)

// Children is where an adapter writes objects that go with the workload, and the feed that then shows them.
type Children struct {
	Client *document.Client
	Feed   interface {
		Wrote(*document.Document)
		Removed(name string, uid types.UID)
	}
}

// A Verdict makes a write a dry run. It is given the API server's answer, and its error is the write's.
type Verdict func(answer *document.Document, err error) error

func (c Children) answered(answer *document.Document, err error, dryRun Verdict) error {
	if dryRun != nil {
		return dryRun(answer, err)
	}
	if err == nil {
		c.Feed.Wrote(answer)
	}
	return err
}

// Create makes a child.
type Create struct {
	In     Children
	Object *document.Document
	DryRun Verdict
}

func (c Create) apply(ctx context.Context, _ executor) error {
	options := patch.CreateOptions
	if c.DryRun != nil {
		options.DryRun = patch.DryRun.DryRun
	}
	created, err := c.In.Client.Create(ctx, c.Object, options)
	return c.In.answered(created, err, c.DryRun)
}

// Patch edits a child, provided that its spec and Kiln's labels are as they were read.
type Patch struct {
	In     Children
	Object *Object
	Edits  []patch.Edit
	DryRun Verdict
}

func (p Patch) apply(ctx context.Context, _ executor) error {
	options := patch.Options
	if p.DryRun != nil {
		options = patch.DryRun
	}
	patched, err := guardedPatch(ctx, p.In.Client, p.Object, p.Edits, options)
	return p.In.answered(patched, err, p.DryRun)
}

// Delete removes a child, and in the background all that it owns.
type Delete struct {
	In     Children
	Object *Object
}

func (d Delete) apply(ctx context.Context, _ executor) error {
	options := metav1.NewPreconditionDeleteOptions(string(d.Object.UID))
	options.PropagationPolicy = new(metav1.DeletePropagationBackground)
	err := patch.IgnoreGone(d.In.Client.Delete(ctx, d.Object.Name, *options))
	if err == nil {
		d.In.Feed.Removed(d.Object.Name, d.Object.UID)
	}
	return err
}

// ConfirmAnnotation asks the API server whether an annotation of a child is still as it was read. If not, the error is
// ErrStale, and the next Observe shows the change.
type ConfirmAnnotation struct {
	In     Children
	Object *Object
	Key    string
}

func (c ConfirmAnnotation) apply(ctx context.Context, _ executor) error {
	// Kiln has the right to list children, but not to get one.
	live, err := c.In.Client.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + c.Object.Name})
	if err != nil || len(live.Items) == 0 || live.Items[0].Annotations[c.Key] == c.Object.Annotations[c.Key] {
		return err
	}
	c.In.Feed.Wrote(&live.Items[0])
	return ErrStale
}
