package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/kiln-operator/kiln/internal/cli/dashboard"
	"github.com/kiln-operator/kiln/test/harness/fakefleet"
)

const address = "127.0.0.1:8090"

// A visitor sends requests as the dashboard's own page does.
type visitor struct {
	Gomega
	server *dashboard.Server
	token  string
}

func visit(t testing.TB, cluster *fakefleet.Cluster) *visitor {
	server := cluster.Dashboard()
	return &visitor{NewWithT(t), server, tokenOf(server.URL(address))}
}

func tokenOf(url string) string {
	_, token, _ := strings.Cut(url, "#token=")
	return token
}

// send takes headers as names and values in turn. An empty value removes the header.
func (v *visitor) send(method, path, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, "http://"+address+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+v.token)
	if method == http.MethodPost {
		r.Header.Set("Origin", "http://"+address)
	}
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; {
		case name == "Host":
			r.Host = value
		case value == "":
			r.Header.Del(name)
		default:
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	v.server.ServeHTTP(w, r)
	return w
}

// A part is an element of a page. One that is missing has no text.
type part struct{ *html.Node }

func (v *visitor) open(path string) part {
	reply := v.send(http.MethodGet, "/view"+path, "")
	v.Expect(reply).To(HaveHTTPStatus(http.StatusOK))
	root, err := html.Parse(reply.Body)
	v.Expect(err).NotTo(HaveOccurred())
	return part{root}
}

func (p part) attribute(name string) string {
	for _, a := range p.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// all takes "#id", ".class" or an element's name.
func (p part) all(selector string) (found []part) {
	for node := range p.Descendants() {
		if e := (part{node}); node.Type == html.ElementNode &&
			(node.Data == selector || "#"+e.attribute("id") == selector || slices.Contains(strings.Fields("."+strings.ReplaceAll(e.attribute("class"), " ", " .")), selector)) {
			found = append(found, e)
		}
	}
	return found
}

func (p part) first(selector string) part { return append(p.all(selector), part{&html.Node{}})[0] }

func (p part) text() string {
	var words []string
	for node := range p.Descendants() {
		if node.Type == html.TextNode {
			words = append(words, strings.Fields(node.Data)...)
		}
	}
	return strings.Join(words, " ")
}

func (p part) texts(selector string) (texts []string) {
	for _, e := range p.all(selector) {
		texts = append(texts, e.text())
	}
	return texts
}
