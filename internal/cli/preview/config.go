package preview

import (
	"context"

	"github.com/kiln-operator/kiln/internal/podconfig"
	"github.com/kiln-operator/kiln/internal/view"
	"github.com/kiln-operator/kiln/internal/workload"
)

// planConfig says what a policy's spec.config would copy, and what would keep it from that.
func (p *previewer) planConfig(ctx context.Context, session *workload.Session, state *workload.State, entry *view.PlannedTarget) error {
	c, err := session.ReadConfig(ctx, state, workload.ConfigRequest{Config: p.config, MaySecrets: len(p.config.Secrets) > 0})
	switch {
	case err != nil:
		return p.warnIfForbidden(err, "The config of "+entry.Name+" was not looked at")
	case c.Refusal != "":
		return workload.Refusal(c.Refusal)
	case len(c.Present) == 0 && c.ChangesTemplate():
		p.warn("spec.config would start a release of %s at once, to give its pods their copies", entry.Name)
	}
	for _, id := range c.Missing {
		p.warn("%s would get no release until %s exists", entry.Name, id)
	}
	for _, id := range c.ToRead() {
		if podconfig.Covers(p.config, id) {
			entry.Config = append(entry.Config, id.String())
		}
	}
	return nil
}
