package view

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
	"github.com/kiln-operator/kiln/internal/releasestatus"
)

// Entry is one line of a release's log.
type Entry struct {
	// ID stays the same for as long as the line is no news. A check's does not change with each answer.
	ID   string
	Text string
}

// Entries is the log of whatever a snapshot is of, with the commands to type. scope is as for Command.
func (s Snapshot) Entries(scope string) (entries []Entry) {
	var next []string
	if s.Release != nil {
		entries, next = Log(s.Release), Next(s.Release, scope)
	}
	if s.Held != nil {
		entries, next = append(entries, Entry{s.Held.Why, s.Held.Why}), s.Held.Next(scope)
	}
	entries = append(entries, commandEntries(next)...)
	for _, row := range s.Listing.Rows {
		entries = append(entries, s.Listing.Entry(row))
		if s.Policy != nil {
			entries = append(entries, commandEntries(row.Next(scope))...)
		}
	}
	if s.Note != "" && (s.Held == nil || s.Note != s.Held.Why) {
		entries = append(entries, Entry{s.Note, s.Note})
	}
	return entries
}

// CommandLead goes before each of the commands that a person has the choice of.
func CommandLead(i int) string {
	if i == 0 {
		return "Next: "
	}
	return "  or: "
}

func commandEntries(commands []string) (entries []Entry) {
	for i, command := range commands {
		entries = append(entries, Entry{command, CommandLead(i) + command})
	}
	return entries
}

// Entry is a row as a line of a log. The counts in the message of a running release are no news.
func (l Listing) Entry(r Row) Entry {
	parts := []string{r.Name, r.State.Text, r.Batch, ascii(r.Change)}
	if l.AllNamespaces {
		parts = slices.Insert(parts, 0, r.Namespace)
	}
	if r.Release == nil || r.Group != GroupRunning {
		parts = append(parts, r.Message)
	}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
	return Entry{text, text}
}

// Since says what has become of the rows of an earlier list that this one does not have. A workload's row
// goes without a word if a release has taken it up.
func (l Listing) Since(earlier Listing) (entries []Entry) {
	find := func(rows []Row) map[rowKey]Row {
		byName := make(map[rowKey]Row, len(rows))
		for _, r := range rows {
			byName[rowKey{r.Namespace, r.Name}] = r
			if r.Release != nil && !r.Release.Finished() {
				for _, at := range targetKeys(r.Release) {
					byName[at] = r
				}
			}
		}
		return byName
	}
	shown, others := find(l.Rows), find(l.Others)
	for _, was := range earlier.Rows {
		at := rowKey{was.Namespace, was.Name}
		if _, still := shown[at]; still {
			continue
		}
		now, exists := others[at]
		if !exists {
			now = Row{Namespace: was.Namespace, Name: was.Name, State: State{Text: "Cleared"}}
			if was.Release != nil {
				now.State.Text = "Deleted"
			}
		}
		entries = append(entries, l.Entry(now))
	}
	return entries
}

// ascii is for logs, since not every CI system shows more.
func ascii(change string) string { return strings.ReplaceAll(change, "→", "->") }

// Log lists what has happened in a release so far, and last its state.
func Log(br *api.BatchRelease) (entries []Entry) {
	for i, target := range br.Spec.Targets {
		for _, line := range changeLines(releasestatus.Target(&br.Status, i).Change) {
			text := fmt.Sprintf("%s  %s  %s", br.Name, target, ascii(line))
			entries = append(entries, Entry{text, text})
		}
	}
	for _, d := range decisionsOf(br) {
		entries = append(entries, Entry{fmt.Sprint(br.UID, d), br.Name + "  " + d.Text})
	}
	for _, batch := range br.Status.Batches {
		for _, c := range batch.Checks {
			id := fmt.Sprint(br.UID, batch.Number, batch.Retries, c.Name, c.Result)
			entries = append(entries, Entry{id, fmt.Sprintf("%s  Batch %d: %s", br.Name, batch.Number, checkState(c).Text)})
		}
		if batch.EndTime != nil {
			text := fmt.Sprintf("%s  Batch %d %s at %s", br.Name, batch.Number, strings.ToLower(string(batch.Result)), phrase.Plural(batch.Due, "pod", "pods"))
			entries = append(entries, Entry{text, text})
		}
	}
	for _, c := range br.Status.EndChecks {
		entries = append(entries, Entry{fmt.Sprint(br.UID, c.Name, c.Result), br.Name + "  " + checkState(c).Text})
	}
	for i, target := range br.Spec.Targets {
		if routing := routingInForce(br, releasestatus.Target(&br.Status, i).Routing); routing != "" {
			text := fmt.Sprintf("%s  %s  %s", br.Name, target, routing)
			entries = append(entries, Entry{text, text})
		}
	}
	text := fmt.Sprintf("%s  %s  %s", br.Name, stateOf(br).Text, Message(br))
	return append(entries, Entry{text, text})
}
