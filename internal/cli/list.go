package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/render"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/releasestatus"
	"github.com/kiln-operator/kiln/internal/view"
)

// listed is the output of list -o json.
type listed struct {
	Items []listedItem `json:"items"`
	// Unread names the resources that the list lacks.
	Unread []string `json:"unread,omitempty"`
}

type listedItem struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	Group     view.Group     `json:"group"`
	State     string         `json:"state"`
	Message   string         `json:"message,omitempty"`
	Next      []string       `json:"next,omitempty"`
	Release   *listedRelease `json:"release,omitempty"`
}

type listedRelease struct {
	Action     api.Action     `json:"action"`
	Created    metav1.Time    `json:"created"`
	Batch      string         `json:"batch,omitempty"`
	WaitingFor *api.Approval  `json:"waitingFor,omitempty"`
	Author     string         `json:"author,omitempty"`
	Targets    []listedTarget `json:"targets"`
}

type listedTarget struct {
	Name   string      `json:"name"`
	Change *api.Change `json:"change,omitempty"`
}

type lister struct {
	*env
	filter                     view.Filter
	selector                   selectorFlag
	allNamespaces, watch, wide bool
	// where is "namespace shop", or "any namespace".
	where string
}

func newList(e *env) *cobra.Command {
	l := &lister{env: e}
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List what runs, with what needs a person first",
		Long: `List the unfinished releases, the workloads that are held or in trouble, the policies and classes
that are at fault, and the active freezes. What has failed comes first, then what waits for a
person, then what runs.

It needs only the right to list releases, and says what else it could not read.`,
		Example: "  kubectl kiln list -A --waiting\n  kubectl kiln list -l app.kubernetes.io/part-of=shop --watch",
		Args: func(cmd *cobra.Command, args []string) error {
			if l.wide && (l.watch || l.output != "") {
				return usageError(cmd, errors.New("--wide goes with neither --watch nor --output"))
			}
			if len(args) > 0 {
				return usageError(cmd, errors.New("list takes no names; choose with --selector, or use status"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return l.run(cmd.Context()) },
	}
	cmd.Flags().BoolVarP(&l.allNamespaces, "all-namespaces", "A", false, "List across all namespaces")
	cmd.Flags().VarP(&l.selector, "selector", "l", "List only what has these labels, such as app.kubernetes.io/part-of=shop")
	cmd.Flags().BoolVar(&l.filter.Waiting, "waiting", false, "List only what needs a person, failures included")
	cmd.Flags().BoolVar(&l.filter.Failed, "failed", false, "List only what has gone wrong")
	cmd.Flags().BoolVar(&l.filter.All, "all", false, "List the finished releases too, and every class, cluster policy and freeze")
	cmd.Flags().BoolVarP(&l.watch, "watch", "w", false, "Keep showing the list; as a line for each change when not on a terminal")
	cmd.Flags().BoolVar(&l.wide, "wide", false, "Give each row one line, however long, as for grep")
	return cmd
}

func (l *lister) run(ctx context.Context) error {
	client, err := l.connect(ctx)
	if err != nil {
		return err
	}
	l.filter.Selector, l.where = l.selector.Selector, "namespace "+client.Namespace
	if l.allNamespaces {
		client, l.where = client.In(metav1.NamespaceAll), "any namespace"
	}
	fleet, err := track.OfFleet(ctx, client, l.watch, l.filter.Selector != nil)
	if err != nil {
		return err
	}
	if l.watch {
		return l.keepShowing(ctx, fleet)
	}
	listing, unread, err := l.read(fleet)
	switch o := l.listOptions(); {
	case err != nil:
	case l.output != "":
		err = l.print(l.data(listing, unread))
	case len(listing.Rows) == 0:
		fmt.Fprintln(l.ErrOut, render.Clean(l.nothing()))
	case l.wide:
		fmt.Fprint(l.Out, render.WideList(listing.Rows, l.allNamespaces, o))
	default:
		o.Height = 0
		fmt.Fprint(l.Out, render.List(listing.Rows, l.allNamespaces, o))
	}
	if len(unread) > 0 {
		fmt.Fprint(l.ErrOut, render.Note("Warning: "+track.UnreadNote(unread), l.renderOptionsFor(l.ErrOut)))
	}
	return err
}

func (l *lister) listOptions() render.Options {
	o := l.renderOptions()
	if l.allNamespaces {
		o.Scope = l.scopeIn("NAMESPACE")
	}
	return o
}

func (l *lister) read(fleet *track.Fleet) (view.Listing, []track.Unread, error) {
	seen, unread, err := fleet.Read()
	listing := seen.List(l.filter)
	listing.AllNamespaces = l.allNamespaces
	return listing, unread, err
}

// keepShowing outlasts an API server that is away, as wait does.
func (l *lister) keepShowing(ctx context.Context, fleet *track.Fleet) error {
	display, clock := l.display(), time.NewTicker(redrawEvery)
	defer clock.Stop()
	var refusal refusal
	var printed *listed
	var shown view.Snapshot
	var broken error
	for changed := true; ; {
		if changed {
			var unread []track.Unread
			shown.Listing, unread, broken = l.read(fleet)
			shown.Note = l.note(shown.Listing, unread, broken)
			if l.output != "" {
				if data := l.data(shown.Listing, unread); !reflect.DeepEqual(printed, &data) {
					if err := l.output.print(l.Out, data, printed == nil); err != nil {
						return err
					}
					printed = &data
				}
				shown.Listing = view.Listing{}
			}
		}
		if refusal.lasts(broken) {
			return broken
		}
		display.Show(shown, l.listOptions())
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-clock.C:
		}
		select {
		case <-fleet.Changed:
			changed = true
		default:
			changed = false
		}
	}
}

func (l *lister) note(listing view.Listing, unread []track.Unread, broken error) string {
	var sentences []string
	if len(listing.Rows) == 0 {
		sentences = append(sentences, l.nothing())
	}
	switch {
	case apierrors.IsForbidden(broken):
		sentences = append(sentences, "You may not watch releases, so this may be out of date")
	case broken != nil:
		sentences = append(sentences, noAnswer)
	case len(unread) > 0:
		sentences = append(sentences, track.UnreadNote(unread))
	}
	return strings.Join(sentences, ". ")
}

func (l *lister) nothing() string {
	text := "Nothing is running or waiting in "
	switch {
	case l.filter.Waiting:
		text = "Nothing needs a person in "
	case l.filter.Failed:
		text = "Nothing has failed in "
	case l.filter.All:
		text = "There are no releases in "
	}
	if l.selector.String() != "" {
		return text + l.where + " with the labels " + l.selector.String()
	}
	return text + l.where
}

func (l *lister) data(listing view.Listing, unread []track.Unread) listed {
	data := listed{Items: []listedItem{}}
	for _, u := range unread {
		data.Unread = append(data.Unread, u.Resource)
	}
	for _, row := range listing.Rows {
		item := listedItem{
			Namespace: row.Namespace, Name: row.Name, Group: row.Group, State: row.State.Text, Message: row.Message, Next: row.Next(l.scopeIn(row.Namespace)),
		}
		if br := row.Release; br != nil {
			item.Release = &listedRelease{
				Action: br.Spec.Action, Created: br.CreationTimestamp, Batch: row.Batch, WaitingFor: br.Status.WaitingFor, Author: br.Status.Author,
			}
			for i, target := range br.Spec.Targets {
				item.Release.Targets = append(item.Release.Targets, listedTarget{target.String(), releasestatus.Target(&br.Status, i).Change})
			}
		}
		data.Items = append(data.Items, item)
	}
	return data
}
