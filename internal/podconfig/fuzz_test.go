package podconfig

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzCopies(f *testing.F) {
	for _, text := range []string{"configmap/a=a-kiln-1,secret/a=a-kiln-absent", "secret/a=1,secret/a=2,pod/a=3,configmap/b", "secret==,"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, copies := NewWithT(t), ParseCopies(text)
		g.Expect(ParseCopies(copies.String())).To(Equal(copies), "written and read again")
		for id := range copies {
			g.Expect(id.Kind).To(BeElementOf(ConfigMap, Secret))
			g.Expect(ParseCopies(text+","+id.String()+"=later")).To(Equal(copies), "the first entry counts")
		}
	})
}

// Redirect changes the name in every reference, and nothing else.
func FuzzRedirect(f *testing.F) {
	f.Add(`{"volumes":[{"name":"v","configMap":{"name":"a","optional":true}},{"secret":{"secretName":"a"}},{"projected":{"sources":[{"secret":{"name":"b"}}]}}]}`)
	f.Add(`{"containers":[{"name":"app","env":[{"name":"A","valueFrom":{"secretKeyRef":{"name":"a"}}}],"envFrom":[{"configMapRef":{"name":"a"}}]}]}`)
	f.Add(`{"volumes":[null,1,{"configMap":{"name":2}}],"initContainers":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var spec, original map[string]any
		if json.Unmarshal([]byte(text), &spec) != nil || json.Unmarshal([]byte(text), &original) != nil {
			return
		}
		g, want, there, back := NewWithT(t), References(spec), Copies{}, Copies{}
		for i, r := range want {
			want[i].Name += "-" + string(r.Kind)
			there[r.ID], back[want[i].ID] = want[i].Name, r.Name
		}
		Redirect(spec, there)
		g.Expect(References(spec)).To(Equal(want))
		Redirect(spec, back)
		g.Expect(spec).To(Equal(original))
	})
}
