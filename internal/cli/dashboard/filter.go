package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Each list starts with rowsAtFirst rows, and "Show more" adds rowsMore. That keeps a page quick however large the fleet is.
const rowsAtFirst, rowsMore = 25, 100

// filter is what a page's address says of its lists, and the choices that there are.
type filter struct {
	Text, Namespace, State string
	// namespaces and states are what the two menus offer: those of every row that was passed to keeps.
	namespaces, states map[string]bool

	path  string
	query url.Values
	words []string
}

func (r *request) filter(path string) *filter {
	query := r.http.URL.Query()
	return &filter{
		Text: query.Get("q"), Namespace: query.Get("namespace"), State: query.Get("state"), words: strings.Fields(strings.ToLower(query.Get("q"))),
		namespaces: map[string]bool{query.Get("namespace"): true}, states: map[string]bool{query.Get("state"): true}, path: path, query: query,
	}
}

// keeps reports whether something passes. It has a state, is in a list of the page, and must have every word of the search
// somewhere in its texts.
func (f *filter) keeps(namespace, list, state string, texts ...string) bool {
	f.namespaces[namespace], f.states[state] = true, true
	if f.Namespace != "" && f.Namespace != namespace || f.State != "" && f.State != state && f.State != list {
		return false
	}
	if !f.searches() {
		return true
	}
	text := strings.ToLower(strings.Join(append(texts, namespace, state), " "))
	return !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(text, word) })
}

func (f *filter) searches() bool { return len(f.words) > 0 }

// Active reports whether anything is left out.
func (f *filter) Active() bool { return f.searches() || f.Namespace != "" || f.State != "" }

// Path is the page without the filter.
func (f *filter) Path() string { return f.path }

// Namespaces has the chosen one too, even if nothing is in it any more.
func (f *filter) Namespaces() []string { return choices(f.namespaces) }

// States is like Namespaces.
func (f *filter) States() []string { return choices(f.states) }

func choices(set map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(choice string) bool { return choice == "" })
}

// list is the start of a list that may be long.
type list[T any] struct {
	ID, Title string
	Items     []T
	Total     int
	// More is the address that shows more of it, if there is more.
	More string
}

// shorten draws only the items that are shown. The address has their number under the list's id.
func shorten[S, T any](f *filter, id, title string, all []S, draw func(S) T) list[T] {
	shown, err := strconv.Atoi(f.query.Get(id))
	if err != nil || shown < rowsAtFirst {
		shown = rowsAtFirst
	}
	l := list[T]{ID: id, Title: title, Total: len(all)}
	for _, item := range all[:min(shown, len(all))] {
		l.Items = append(l.Items, draw(item))
	}
	if shown < len(all) {
		query := maps.Clone(f.query)
		query.Set(id, strconv.Itoa(shown+rowsMore))
		l.More = f.path + "?" + query.Encode()
	}
	return l
}
