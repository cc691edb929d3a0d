package dashboard

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/cli/track"
	"github.com/kiln-operator/kiln/internal/freeze"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/view"
)

// request is what a page is drawn from.
type request struct {
	Options
	Reading
	http   *http.Request
	rights *rights
	now    time.Time
}

func (s *Server) newRequest(r *http.Request) *request {
	return &request{Options: s.options, Reading: s.options.Cluster.Read(), http: r, rights: s.rights, now: time.Now()}
}

// content is what differs between pages. One of the pointers is set, unless the page is of a release that does not exist.
type content struct {
	Title string
	// Tab is the path of the entry of the menu that the page belongs to.
	Tab      string
	Fleet    *fleetPage
	Release  *releasePage
	Policies *policiesPage
	Freezes  *freezesPage
	Missing  string
}

// page is the whole of what the browser shows.
type page struct {
	content
	Context, User, Namespace string
	// Lost says that the cluster is out of reach. Notes are lesser troubles, and Frozen the freezes that are active.
	Lost          string
	Notes, Frozen []string
}

func (r *request) page(c content) page {
	p := page{content: c, Context: r.Context, User: r.User, Namespace: r.Namespace, Lost: r.lost()}
	if apierrors.IsForbidden(r.Broken) {
		p.Notes = append(p.Notes, "You may not watch releases, so this may be out of date.")
	}
	if len(r.Unread) > 0 && p.Lost == "" {
		p.Notes = append(p.Notes, track.UnreadNote(r.Unread)+".")
	}
	if c.Fleet != nil {
		for _, active := range r.activeFreezes() {
			p.Frozen = append(p.Frozen, freeze.Describe(active))
		}
	}
	return p
}

// lost is empty while the API server answers.
func (r *request) lost() string {
	switch {
	case r.Broken == nil, apierrors.IsForbidden(r.Broken):
		return ""
	case apierrors.IsUnauthorized(r.Broken):
		return "The cluster no longer accepts your credentials, so this may be out of date. Log in, and start kubectl kiln dashboard again."
	}
	return "The cluster does not answer, so this may be out of date. Still trying."
}

// activeFreezes has those that bear on the namespaces. Of a freeze that the user may not read, the releases tell.
func (r *request) activeFreezes() (all []*api.ActiveFreeze) {
	add := func(active *api.ActiveFreeze) {
		if active != nil && !slices.ContainsFunc(all, func(other *api.ActiveFreeze) bool { return other.Name == active.Name }) {
			all = append(all, active)
		}
	}
	for _, f := range r.Freezes {
		if (r.Fleet.Namespace == nil || f.Spec.InNamespace(r.Fleet.Namespace)) && meta.IsStatusConditionTrue(f.Status.Conditions, api.ConditionActive) {
			add(&api.ActiveFreeze{Name: f.Name, Reason: f.Spec.Reason, Until: f.Status.Until})
		}
	}
	for _, br := range r.Releases {
		if !br.Finished() {
			add(br.Status.Freeze)
		}
	}
	return all
}

// moment is a time, as it is shown and in full.
type moment struct{ Ago, Exact string }

func (r *request) moment(t time.Time) moment {
	if t.IsZero() {
		return moment{}
	}
	return moment{duration.ShortHumanDuration(max(r.now.Sub(t), 0)) + " ago", t.UTC().Format("2006-01-02 15:04:05Z")}
}

func releasePath(namespace, name string) string {
	return "/releases/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}

func searchPath(path, namespace, text string) string {
	return path + "?" + url.Values{"namespace": {namespace}, "q": {text}}.Encode()
}

// markClasses are the style sheet's names for the kinds of state.
var markClasses = map[view.Mark]string{
	view.MarkNotReached: "ahead", view.MarkRunning: "running", view.MarkWaiting: "waiting", view.MarkPassed: "passed",
	view.MarkSkipped: "skipped", view.MarkFailed: "failed", view.MarkStopped: "stopped",
}

var templateFunctions = template.FuncMap{
	"mark":  func(m view.Mark) string { return markClasses[m] },
	"count": func(n int) string { return phrase.Count(float64(n)) },
	// percent is the width of a part of a bar. One pod of 1,000 still shows.
	"percent": func(part, whole int32) string {
		if part <= 0 || whole <= 0 {
			return "0%"
		}
		return fmt.Sprintf("%.1f%%", min(max(100*float64(part)/float64(whole), 1), 100))
	},
	"sum":      func(a, b int32) int32 { return a + b },
	"less":     func(a, b int32) int32 { return a - b },
	"sentence": sentence,
}

// sentence gives text a capital.
func sentence(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}
