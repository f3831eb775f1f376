package model

import (
	"fmt"
	"strconv"
	"strings"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// parseAttributes reads the syntax of an agent's --attributes flag, which its
// --resources flag shares.
func parseAttributes(text string) ([]mesos.Attribute, error) {
	var out []mesos.Attribute
	for pair := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, ":")
		a := mesos.Attribute{Name: strings.TrimSpace(name)}
		if value = strings.TrimSpace(value); a.Name == "" || value == "" {
			return nil, fmt.Errorf("%q is not name:value", pair)
		}
		if err := parseValue(value, &a); err != nil {
			return nil, fmt.Errorf("%q: %w", pair, err)
		}
		out = append(out, a)
	}
	return out, nil
}

func parseValue(text string, a *mesos.Attribute) error {
	list := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[]{}, ", r) })
	switch number, err := strconv.ParseFloat(text, 64); {
	case err == nil:
		a.Type, a.Scalar = mesos.SCALAR, &mesos.Value_Scalar{Value: number}
	case text[0] == '{':
		a.Type, a.Set = mesos.SET, &mesos.Value_Set{Item: list}
	case text[0] == '[':
		a.Type, a.Ranges = mesos.RANGES, &mesos.Value_Ranges{Range: make([]mesos.Value_Range, len(list))}
		for i, item := range list {
			r := &a.Ranges.Range[i]
			if _, err := fmt.Sscanf(item, "%d-%d", &r.Begin, &r.End); err != nil {
				return fmt.Errorf("%q is not a range such as 1-9", item)
			}
		}
	default:
		a.Type, a.Text = mesos.TEXT, &mesos.Value_Text{Value: text}
	}
	return nil
}

func parseResources(text string) ([]mesos.Resource, error) {
	pairs, err := parseAttributes(text)
	out := make([]mesos.Resource, len(pairs))
	for i, a := range pairs {
		name, role, reserved := strings.Cut(strings.TrimSuffix(a.Name, ")"), "(")
		out[i] = mesos.Resource{Name: name, Type: a.Type.Enum(), Scalar: a.Scalar, Ranges: a.Ranges, Set: a.Set}
		if reserved && role != "*" {
			out[i].Reservations = staticReservation(role)
		}
	}
	return out, err
}
