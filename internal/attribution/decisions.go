package attribution

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

// maxWrites is how many writes the annotation keeps. The operator copies each into the status within moments, so
// more are needed only while it is down.
const maxWrites = 20

// A Write is one request that steered a release. It is a line in the annotation, with tabs between these fields:
//
//	3	2026-03-02T10:04:05Z	Approve:2:Finish Resume	ana@example.com	error rate is flat
type Write struct {
	// Generation is the one that the write gave the release.
	Generation int64
	// Time is zero if the API server noted none. It notes none for a write that only removes fields, or that
	// comes in the same second as its field manager's last one.
	Time time.Time
	// Decisions have only a verb, a batch and a gate.
	Decisions    []api.Decision
	User, Reason string
}

// Decisions lists what a change of spec decides. Withdrawing an approval, a skip or a promotion is no decision.
func Decisions(before, after *api.BatchReleaseSpec) (made []api.Decision) {
	add := func(happened bool, decision api.Decision) {
		if happened {
			made = append(made, decision)
		}
	}
	if a := after.Approved; a != nil {
		add(reach(a) > reach(before.Approved), api.Decision{Verb: api.VerbApprove, Batch: a.Batch, Gate: a.Gate})
	}
	add(after.Override && !before.Override, api.Decision{Verb: api.VerbOverride})
	add(after.Promote && !before.Promote, api.Decision{Verb: api.VerbPromote})
	for _, batch := range after.Skip {
		add(!slices.Contains(before.Skip, batch), api.Decision{Verb: api.VerbSkip, Batch: batch})
	}
	add(after.Retries > before.Retries, api.Decision{Verb: api.VerbRetry})
	add(after.Paused && !before.Paused, api.Decision{Verb: api.VerbPause})
	add(before.Paused && !after.Paused, api.Decision{Verb: api.VerbResume})
	add(after.Cancel == api.CancelRollback && before.Cancel != after.Cancel, api.Decision{Verb: api.VerbCancel})
	add(after.Cancel == api.CancelStop && before.Cancel != after.Cancel, api.Decision{Verb: api.VerbStop})
	return made
}

// reach is larger for an approval that opens more gates.
func reach(a *api.Approval) int64 {
	if a == nil {
		return 0
	}
	return 3*int64(a.Batch) - map[api.Gate]int64{api.GateStart: 2, api.GateTraffic: 1}[a.Gate]
}

// WithWrite is an annotation with one more line.
func WithWrite(annotation string, w Write) string {
	var words []string
	for _, d := range w.Decisions {
		word := string(d.Verb)
		if d.Batch != 0 {
			word += fmt.Sprintf(":%d:%s", d.Batch, d.Gate)
		}
		words = append(words, strings.TrimSuffix(word, ":"))
	}
	at := ""
	if !w.Time.IsZero() {
		at = w.Time.UTC().Format(time.RFC3339)
	}
	reason := []rune(oneField.Replace(w.Reason))
	line := fmt.Sprintf("%d\t%s\t%s\t%s\t%s", w.Generation, at, strings.Join(words, " "), oneField.Replace(w.User), string(reason[:min(len(reason), api.MaxReasonLength)]))
	return joinLast(append(lines(annotation), line), maxWrites)
}

// Writes reads an annotation. It leaves out whatever the status could not hold, so that an annotation which was
// written while no rule was installed cannot keep the operator from writing the status.
func Writes(annotation string) (writes []Write) {
	for _, line := range lines(annotation) {
		fields := strings.Split(line, "\t")
		generation, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil || len(fields) != 5 {
			continue
		}
		w := Write{Generation: generation, User: fields[3], Reason: fields[4]}
		w.Time, _ = time.Parse(time.RFC3339, fields[1])
		for word := range strings.FieldsSeq(fields[2]) {
			if d, ok := parseDecision(word); ok {
				w.Decisions = append(w.Decisions, d)
			}
		}
		writes = append(writes, w)
	}
	return writes
}

var gates = []api.Gate{"", api.GateStart, api.GateTraffic, api.GateFinish}

func parseDecision(word string) (d api.Decision, ok bool) {
	verb, rest, _ := strings.Cut(word, ":")
	number, gate, _ := strings.Cut(rest, ":")
	batch, err := strconv.ParseInt(number, 10, 32)
	d = api.Decision{Verb: api.Verb(verb), Batch: int32(batch), Gate: api.Gate(gate)}
	return d, (err == nil || number == "") && pastTense[d.Verb] != "" && slices.Contains(gates, d.Gate)
}
