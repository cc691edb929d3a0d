package importer

import (
	"bytes"
	"fmt"

	"github.com/kiln-operator/kiln/internal/importer/draft"
	"github.com/kiln-operator/kiln/internal/importer/source"
	"github.com/kiln-operator/kiln/internal/phrase"
)

const maxLine = 1000

// line keeps text from the input from ending a comment, starting a line of its own in an error, or steering a terminal.
func line(text string) string { return phrase.Clip(text, maxLine) }

// Remarks returns a line for each loss, and then for each note.
func (r *Result) Remarks() (remarks []string) {
	for _, loss := range r.lines(source.Loss) {
		remarks = append(remarks, "LOST: "+loss)
	}
	for _, note := range r.lines(source.Note) {
		remarks = append(remarks, "NOTE: "+note)
	}
	return remarks
}

// YAML returns the remarks as comments, and then the objects.
func (r *Result) YAML() ([]byte, error) {
	var out bytes.Buffer
	out.WriteString("# Before you apply this, follow the steps for leaving the other tool: docs/tasks/migrate.md in Kiln's manual.\n")
	for _, remark := range r.Remarks() {
		fmt.Fprintln(&out, "#", remark)
	}
	for _, object := range r.Objects {
		document, err := draft.YAML(object)
		if err != nil {
			return nil, fmt.Errorf("writing %s %s: %w", object.Kind, object.Metadata.Name, err)
		}
		fmt.Fprintf(&out, "---\n%s", document)
	}
	return out.Bytes(), nil
}
