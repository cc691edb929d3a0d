package format

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	api "github.com/kiln-operator/kiln/api/v1alpha1"
	"github.com/kiln-operator/kiln/internal/phrase"
)

const command = "kubectl kiln approve web-1 -n shop"

// waitingWith has a text in each field that a user can fill, as far as the API allows, and count items in each list.
func waitingWith(text string, count int) Message {
	cut := func(length int) string { return string([]rune(text)[:min(utf8.RuneCountInString(text), length)]) }
	short, name := cut(api.MaxChangeTextLength), phrase.Clip(text, api.MaxUserNameLength)
	br := &api.BatchRelease{}
	br.Namespace, br.Name = "shop", "web-1"
	br.Spec.Targets = slices.Repeat([]api.Target{{TargetRef: api.TargetRef{Kind: "Deployment", Name: "web"}}}, count)
	br.Status.Targets = slices.Repeat([]api.TargetStatus{{Change: &api.Change{
		Images: []api.ImageChange{{Container: "app", New: short}}, Paths: []string{short}, Cause: short,
	}}}, count)
	br.Status.Author, br.Status.Coauthors = name, slices.Repeat([]string{name}, count)
	br.Status.Decisions = slices.Repeat([]api.Decision{{Verb: api.VerbPause, User: name, Reason: short}}, count)
	br.Status.Next = []api.NextStep{{Command: command}}
	return Message{
		Notification: api.Notification{Event: api.NotifyWaiting, Reason: api.ReasonApproval, Message: "Batch 1: " + cut(1000)},
		Release:      br, Receiver: api.Receiver{Events: []api.NotifyEvent{api.NotifyWaiting}},
	}
}

func sentAs[Body any](g Gomega, f Format, m Message, mostBytes int) (body Body) {
	posts := f.Posts(m, Address{})
	g.Expect(posts).To(HaveLen(1))
	g.Expect(len(posts[0].Body)).To(BeNumerically("<=", mostBytes))
	g.Expect(json.Unmarshal(posts[0].Body, &body)).To(Succeed())
	return body
}

// The sizes are the services' limits.
func FuzzTextStaysTextAndFits(f *testing.F) {
	f.Add("<!channel> <AT>bo</at> https://example.com ``` &amp; {{DATE(2030-01-07T12:00:00Z)}}\nkubectl delete", uint8(0), uint8(0))
	f.Add("&\"𝄞\x00\u2028\xff", uint8(200), uint8(2))
	f.Fuzz(func(t *testing.T, text string, repeats, more uint8) {
		g, m := NewWithT(t), waitingWith(strings.Repeat(text[:min(len(text), 1024)], 1+int(repeats)), 1+int(more%32))
		expectOneCommand := func(shown string) {
			lines := strings.FieldsFunc(shown, func(r rune) bool { return strings.ContainsRune("\n\r\u0085\u2028\u2029", r) })
			g.Expect(slices.DeleteFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "kubectl") })).To(Equal([]string{command}))
		}

		var inSlack, inTeams string
		for _, block := range sentAs[slackMessage](g, slack, m, 40_000).Blocks {
			g.Expect(utf8.RuneCountInString(block.Text.Text)).To(And(BeNumerically(">", 0), BeNumerically("<=", 3000)))
			inSlack += block.Text.Text + "\n"
		}
		g.Expect(strings.ContainsAny(inSlack, "<>")).To(BeFalse(), "%s", inSlack)
		expectOneCommand(inSlack)

		for _, block := range sentAs[teamsMessage](g, teams, m, 28_000).Attachments[0].Content.Body {
			inTeams += block.Inlines[0].Text + "\n"
		}
		g.Expect(strings.ToLower(inTeams)).NotTo(ContainSubstring("<at"))
		g.Expect(inTeams).NotTo(Or(ContainSubstring("{{DATE("), ContainSubstring("{{TIME(")))
		expectOneCommand(inTeams)

		inDiscord := sentAs[discordMessage](g, discord, m, 40_000).Embeds[0].Description
		g.Expect(utf8.RuneCountInString(inDiscord)).To(BeNumerically("<=", 4096))
		g.Expect(strings.Count(inDiscord, "`")).To(Equal(6*len(m.paragraphs(strings.Clone))), "only the fences have backticks")
		expectOneCommand(inDiscord)

		page := sentAs[pagerDutyEvent](g, pagerDuty, m, 512_000).Payload
		g.Expect(len(page.Summary)).To(BeNumerically("<=", 1024))
		g.Expect(slices.Concat([]string{page.Summary}, page.Details.Shipping, page.Details.People)).NotTo(ContainElement(ContainSubstring("://")))

		g.Expect(sentAs[cloudEvent](g, cloudEvents, m, 64_000).Data.Message).To(Equal(m.Message))
	})
}

// What is accepted can be made into a request, and an error quotes no value.
func FuzzAddress(f *testing.F) {
	const secret = "s3cret"
	f.Add("https://user:pw@hooks.test:8443/api/webhooks/1?a=%20#b", " key")
	f.Add("http://[::1/", "a\r\nb")
	f.Fuzz(func(t *testing.T, address, token string) {
		g := NewWithT(t)
		for name, service := range All {
			to, err := service.Address(&corev1.Secret{Data: map[string][]byte{keyURL: []byte(address + secret), keyToken: []byte(token + secret)}})
			if err != nil {
				g.Expect(err.Error()).To(And(Or(ContainSubstring(keyURL), ContainSubstring(keyToken)), Not(ContainSubstring(secret))))
				continue
			}
			for _, p := range service.Posts(waitingWith("", 1), to) {
				request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL.String(), nil)
				g.Expect(err).NotTo(HaveOccurred(), string(name))
				g.Expect(request.URL.Hostname()).To(Equal(to.URL.Hostname()), string(name))
				g.Expect(strings.ContainsAny(p.Authorization, "\r\n\x00")).To(BeFalse(), string(name))
			}
		}
	})
}
