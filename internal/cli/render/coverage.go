package render

import "github.com/kiln-operator/kiln/internal/view"

// Coverage draws what a class, a cluster policy or a freeze would apply to.
func Coverage(c view.Coverage, o Options) string {
	p := newPage(o)
	p.paragraph(span{}, styled(bold, "%s %s", c.Kind, c.Name))
	p.paragraph(span{}, say(c.Summary))
	var rows []row
	for _, item := range c.Items {
		effect := say(item.Effect)
		if item.Refused {
			effect = styled(yellow, "%s", item.Effect)
		}
		rows = append(rows, row{cells: []span{say(item.Namespace), say(item.Name), effect}})
	}
	if len(rows) > 0 {
		p.gap()
		p.table([]string{"NAMESPACE", "NAME", "PLAN"}, rows)
	}
	p.warnings(c.Warnings)
	return p.String()
}
