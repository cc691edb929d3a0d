package importer

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode"

	. "github.com/onsi/gomega"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
)

// awkward is text that ends a comment, steers a terminal, or changes its type in YAML. It is written as in JSON.
var awkward = []string{`a\n---\nkind: Secret`, `\u001b[2J\u009b\u0085\u2028\u202e`, `\n\t x \n`, `\r`, `yes`, `1e3`, `null`, `0o7`, `1:20`, `<<`, `日本`}

// withText has a place for text in a value, a key and another object's kind and name.
var withText = argoRollout(`{canary: {steps: [{analysis: {templates: [{templateName: "TEXT"}]}}], "xTEXT": 1}}`) +
	"---\n" + `{apiVersion: v1, kind: "TEXT", metadata: {name: "TEXT"}}`

func TestTextStaysText(t *testing.T) {
	g := NewWithT(t)
	for _, text := range awkward {
		input := strings.ReplaceAll(strings.Replace(withText, "image: app", `image: app, args: ["TEXT"]`, 1), "TEXT", text)
		_, err := convert(input, Options{})
		g.Expect(err).To(HaveOccurred())
		g.Expect(strings.Split(err.Error(), "\n")).To(HaveLen(3), text)
		g.Expect(expectSoundImport(g, input)).To(HaveLen(2), text)
	}
}

// A fuzzer that changes bytes seldom gets past the parser, so this changes values.
func TestAnyValueMayBeWrong(t *testing.T) {
	g := NewWithT(t)
	for _, text := range fixtures(t) {
		objects, err := manifest.Objects(strings.NewReader(text))
		g.Expect(err).NotTo(HaveOccurred())
		var trees []any
		for _, object := range objects {
			trees = append(trees, nil)
			g.Expect(json.Unmarshal(object.JSON, &trees[len(trees)-1])).To(Succeed())
		}
		eachObjectIn(trees, "", func(fields map[string]any, _ string) {
			for key, right := range maps.Clone(fields) {
				for _, wrong := range []string{`null`, `-1`, `[null]`} {
					fields[key] = json.RawMessage(wrong)
					changed, err := json.Marshal(trees)
					g.Expect(err).NotTo(HaveOccurred())
					expectSoundImport(g, string(changed))
				}
				fields[key] = right
			}
		})
	}
}

func FuzzImport(f *testing.F) {
	for _, text := range fixtures(f) {
		f.Add(text)
	}
	for _, text := range awkward {
		f.Add(strings.ReplaceAll(withText, "TEXT", text))
	}
	f.Fuzz(func(t *testing.T, text string) { expectSoundImport(NewWithT(t), text) })
}

// expectSoundImport expects an import to fail or to give its objects as printable YAML, and to do the same again.
func expectSoundImport(g *WithT, text string) (written []manifest.Object) {
	objects, err := manifest.Objects(strings.NewReader(text))
	if err != nil {
		return nil
	}
	unprintable := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	result, err := Import(objects, Options{AllowLossy: true})
	again, errAgain := convert(text, Options{AllowLossy: true})
	if err != nil {
		g.Expect(errAgain).To(MatchError(err.Error()))
		g.Expect(strings.ContainsFunc(err.Error(), unprintable)).To(BeFalse(), "%q", err)
		return nil
	}
	g.Expect(errAgain).NotTo(HaveOccurred())
	g.Expect(result.YAML()).To(BeEquivalentTo(again))
	g.Expect(strings.ContainsFunc(again, unprintable)).To(BeFalse(), "%q", again)
	g.Expect(manifest.Read(strings.NewReader(again))).NotTo(BeZero())
	written, err = manifest.Objects(strings.NewReader(again))
	g.Expect(written, err).To(HaveLen(len(result.Objects)))
	for i, object := range result.Objects {
		meant, err := json.Marshal(object)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(textsIn(g, written[i].JSON)).To(Equal(textsIn(g, meant)))
	}
	return written
}

// textsIn returns the strings of an object by their paths.
func textsIn(g *WithT, document []byte) map[string]string {
	var tree any
	g.Expect(json.Unmarshal(document, &tree)).To(Succeed())
	texts := map[string]string{}
	eachObjectIn(tree, "", func(fields map[string]any, prefix string) {
		for key, value := range fields {
			if list, ok := value.([]any); ok && len(list) > 0 {
				value = list[0]
			}
			if text, ok := value.(string); ok {
				texts[prefix+key] = text
			}
		}
	})
	return texts
}
