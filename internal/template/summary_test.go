package template_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
)

func TestSummary(t *testing.T) {
	type images = []api.ImageChange
	app := func(fields string) string { return `{spec: {containers: [{name: app, ` + fields + `}]}}` }
	for name, c := range map[string]struct {
		from, to string
		want     api.Change
	}{
		"an image and a variable": {app(`image: a, env: [{name: KEY, value: secret}]`), app(`image: b, env: [{name: KEY, value: other}]`),
			api.Change{Images: images{{Container: "app", Old: "a", New: "b"}}, Paths: []string{"spec.containers[app].env[KEY].value"}}},
		"containers come and go": {`{spec: {containers: [{name: app, image: a}, {name: log, image: l}]}}`,
			`{spec: {containers: [{name: app, image: a}], initContainers: [{name: init, image: i}]}}`,
			api.Change{
				Images: images{{Container: "init", New: "i"}, {Container: "log", Old: "l"}},
				Paths:  []string{"spec.containers[log]", "spec.initContainers[init]"},
			}},
		"an image volume is no container": {`{spec: {volumes: [{name: app, emptyDir: {}}]}}`, `{spec: {volumes: [{name: app, image: {reference: a}}]}}`,
			api.Change{Paths: []string{"spec.volumes[app].emptyDir", "spec.volumes[app].image"}}},
		"a name that steers a terminal": {app(`image: a`), app(`image: a, env: [{name: "A\e[2J"}]`), api.Change{Paths: []string{"spec.containers[app].env[A [2J]"}}},
	} {
		t.Run(name, func(t *testing.T) {
			from := fromYAML(t, c.from)
			c.want.FromRevision = from.Revision
			NewWithT(t).Expect(from.Summary(fromYAML(t, c.to), nil)).To(Equal(&c.want))
			NewWithT(t).Expect(from.Summary(from, nil)).To(BeNil())
		})
	}
}

func TestASummaryIsBounded(t *testing.T) {
	many := func(text string) string {
		var containers []string
		for i := range 20 {
			containers = append(containers, fmt.Sprintf(`{name: c%d, image: %s, args: [%[2]s]}`, i, text))
		}
		return `{spec: {containers: [` + strings.Join(containers, ",") + `]}}`
	}
	g := NewWithT(t)
	change, err := fromYAML(t, many("a")).Summary(fromYAML(t, many(strings.Repeat("b", 1000))), nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(change).To(And(HaveField("Images", HaveLen(8)), HaveField("Paths", HaveLen(12)), HaveField("Omitted", BeEquivalentTo(20))))
	g.Expect(utf8.RuneCountInString(change.Images[0].New)).To(Equal(api.MaxChangeTextLength))
}
