package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kiln-operator/kiln/internal/template"
)

const withCopies = `labels: {kiln.dev/config: one}, annotations: {kiln.dev/config-copies: "configmap/app=app-1,secret/db=db-1"}`

var _ = Describe("The config rule", inBothForms(func() {
	It("points every kind of reference at its copy, and leaves the others alone", func() {
		spec := func(configMap, secret string) string {
			container := `image: app, envFrom: [{configMapRef: {name: ` + configMap + `}}, {secretRef: {name: ` + secret + `}}, {secretRef: {name: app}}],
				env: [{name: A, valueFrom: {configMapKeyRef: {name: ` + configMap + `, key: a}}}, {name: B, valueFrom: {secretKeyRef: {name: ` + secret + `, key: b}}}]`
			return `spec: {automountServiceAccountToken: false, initContainers: [{name: init, ` + container + `}], containers: [{name: app, ` + container + `}],
				volumes: [{name: a, configMap: {name: ` + configMap + `}}, {name: b, secret: {secretName: ` + secret + `}}, {name: c, configMap: {name: live}},
					{name: d, projected: {sources: [{configMap: {name: ` + configMap + `}}, {secret: {name: ` + secret + `}}]}}]}`
		}
		Expect(client.IgnoreAlreadyExists(admin.Create(ctx, parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)))).To(Succeed())
		created := func(metadata, spec string) string {
			pod := parse(`{apiVersion: v1, kind: Pod, metadata: {name: web, ` + metadata + `}, ` + spec + `}`)
			Expect(admin.Create(ctx, pod, client.DryRunAll)).To(Succeed())
			return jsonAt(pod, "spec")
		}
		Expect(created(withCopies, spec("app", "db"))).To(MatchJSON(created("", spec("app-1", "db-1"))))
	})
}))

// templateOf is in one form, whether Kruise has stored the template as it was sent or as its types print it.
func templateOf(workload *unstructured.Unstructured) string {
	return string(must(must(template.Parse([]byte(jsonAt(workload, "spec.template")))).MarshalJSON()))
}

var _ = Describe("The keep-config rule", inBothForms(func() {
	type write = func(*unstructured.Unstructured) *unstructured.Unstructured
	for _, k := range kinds {
		It("keeps the copies of a "+k.String()+" until it has left Kiln and its template changes", func() {
			watched := keys{"hold": "watching", "policy": "p", "has-config-copies": "true"}
			for _, way := range [][2]write{{serverSideApply, serverSideApply}, {kubectlApply, kubectlApply}, {kubectlApply, replace}} {
				create, again := way[0], way[1]
				web := patch(setKeys(create(k.manifest("app:1", "")), asKiln, watched), asKiln, `{spec: {template: {metadata: {`+withCopies+`}}}}`)
				stored := templateOf(web)
				if k.apiVersion != "apps/v1" {
					Expect(stored).To(ContainSubstring("kiln-config-one"))
				}
				web = again(k.manifest("app:1", ""))
				Expect(keysOf(web)).To(Equal(watched))
				Expect(templateOf(web)).To(MatchJSON(stored))

				setKeys(web, asKiln, keys{"hold": gone, "policy": gone})
				Expect(templateOf(again(k.manifest("app:1", "")))).To(MatchJSON(stored))
				Expect(templateOf(again(k.manifest("app:2", "")))).NotTo(ContainSubstring("kiln"))
				Expect(admin.Delete(ctx, web)).To(Succeed())
			}
		})
	}
}))
