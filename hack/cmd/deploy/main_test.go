package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestImageValues(t *testing.T) {
	g := NewWithT(t)
	for image, want := range map[string]string{
		"kiln-manager:devel":           "image.repository=kiln-manager,image.tag=devel,image.digest=",
		"localhost:5000/team/kiln:1.2": "image.repository=localhost:5000/team/kiln,image.tag=1.2,image.digest=",
		"team/kiln@sha256:abc":         "image.repository=team/kiln,image.digest=sha256:abc",
	} {
		g.Expect(imageValues(image)).To(Equal(want))
	}
	for _, image := range []string{"", "kiln-manager", "localhost:5000/kiln"} {
		g.Expect(imageValues(image)).Error().To(MatchError(ContainSubstring("needs a tag or a digest")))
	}
}
