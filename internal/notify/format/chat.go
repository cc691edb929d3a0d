package format

import (
	"fmt"
	"strings"

	"github.com/kiln-operator/kiln/internal/phrase"
)

// The room for each paragraph of a chat message, in bytes after escaping. Discord is the tightest of the services,
// with 4096 characters for them all.
const (
	whatRoom, shippingRoom, peopleRoom, commandsRoom = 1000, 1500, 500, 1000
	mostLines                                        = 12
)

// A paragraph is some lines of a chat message, escaped for its service.
type paragraph struct {
	lines []string
	// commands is true if the lines are for a shell.
	commands bool
}

func (p paragraph) String() string { return strings.Join(p.lines, "\n") }

// paragraphs says what happened, what is shipping, who is involved and what to type. None is empty.
func (m Message) paragraphs(escape func(string) string) (all []paragraph) {
	for _, p := range []paragraph{
		fit(paragraph{lines: []string{m.Message}}, whatRoom, escape),
		fit(paragraph{lines: m.shipping()}, shippingRoom, escape),
		fit(paragraph{lines: m.people()}, peopleRoom, escape),
		fit(paragraph{lines: m.commands(), commands: true}, commandsRoom, escape),
	} {
		if p.String() != "" {
			all = append(all, p)
		}
	}
	return all
}

// fit escapes as many lines as there is room for, and counts the others. It cuts a first line that is too long,
// unless that is a command: half of one might do something else.
func fit(p paragraph, room int, escape func(string) string) paragraph {
	const longestNote = len("… and 1000 more")
	fitted := paragraph{commands: p.commands}
	room -= longestNote
	for i, line := range p.lines {
		// No text from the cluster can begin a line of its own, and so pass for a command.
		escaped := escape(phrase.Clip(line, len(line)))
		for keep := room; i == 0 && !p.commands && len(escaped) >= room; keep = keep * 9 / 10 {
			escaped = escape(phrase.Clip(line, keep))
		}
		room -= len(escaped) + 1
		if room < 0 || i == mostLines {
			fitted.lines = append(fitted.lines, fmt.Sprintf("… and %d more", len(p.lines)-i))
			break
		}
		fitted.lines = append(fitted.lines, escaped)
	}
	return fitted
}
