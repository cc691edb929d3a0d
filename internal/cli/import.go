package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kiln-operator/kiln/internal/cli/manifest"
	"github.com/kiln-operator/kiln/internal/importer"
	"github.com/kiln-operator/kiln/internal/importer/draft"
)

func newImport(e *env) *cobra.Command {
	var files []string
	var options importer.Options
	cmd := &cobra.Command{
		Use:   "import -f FILE",
		Short: "Convert the manifests of Argo Rollouts, Flagger, Kruise Rollouts or Triton",
		Long: `Convert an Argo Rollout, a Flagger Canary, a Kruise Rollout or a Triton DeployFlow
into Kiln's objects, and print them. It needs no cluster, and changes none.

Give the templates, workloads and routes that they refer to as well. If a field has no
equivalent, the import names it and fails. With --allow-lossy it is a comment instead,
and a gate takes the place of anything that could have stopped a release.`,
		Example: `  kubectl kiln import -f rollout.yaml -f analysis.yaml
  kubectl kiln import -f canary.yaml -f deployment.yaml --allow-lossy`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(files) == 0 || len(args) > 0 {
				return usageError(cmd, errors.New("give each file with -f, or -f - for standard input"))
			}
			options.Namespace = *e.config.Namespace
			return e.importFiles(files, options)
		},
	}
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "A `file` of manifests, or - for standard input; may be repeated")
	cmd.Flags().BoolVar(&options.AllowLossy, "allow-lossy", false, "Import even if something has no equivalent, and name it in a comment")
	return cmd
}

func (e *env) importFiles(files []string, options importer.Options) error {
	var objects []manifest.Object
	for _, name := range files {
		found, err := readFile(e.In, name, manifest.Objects)
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		objects = append(objects, found...)
	}
	result, err := importer.Import(objects, options)
	if err != nil {
		return err
	}
	// Nobody reads the comments on their way into a pipe, and JSON has none.
	if _, terminal := descriptor(e.Out); !terminal || e.output == "json" {
		for _, remark := range result.Remarks() {
			e.warn(remark)
		}
	}
	if e.output == "json" {
		return e.print(struct {
			metav1.TypeMeta `json:",inline"`
			Items           []draft.Object `json:"items"`
		}{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, result.Objects})
	}
	text, err := result.YAML()
	if err == nil {
		_, err = e.Out.Write(text)
	}
	return err
}
