package draft

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
)

// YAML writes a value with its keys in order, and without the empty fields that Go's types add.
func YAML[T any](value T) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var tree any
	if err := strictjson.UnmarshalCaseSensitivePreserveInts(encoded, &tree); err != nil {
		return nil, err
	}
	prune(tree)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = errors.Join(encoder.Encode(tree), encoder.Close())
	return out.Bytes(), err
}

// meaningless are the fields that say nothing while empty. Others do, such as emptyDir and config.
var meaningless = []string{"metadata", "resources", "status", "strategy"}

func prune(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			prune(item)
		}
	case map[string]any:
		for key, value := range tree {
			prune(value)
			if fields, ok := value.(map[string]any); value == nil || ok && len(fields) == 0 && slices.Contains(meaningless, key) {
				delete(tree, key)
			}
		}
	}
}
