package command

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

// labelList is the value of --default_labels.
type labelList map[string]string

// labelStart finds a comma that opens the next label. Any other is part of a value.
var labelStart = regexp.MustCompile(`,\s*[\w.-]+\s*=`)

func (l *labelList) UnmarshalText(text []byte) error {
	var labels labelList
	for rest := strings.Trim(string(text), ", \t\r\n"); rest != ""; {
		pair := rest
		if at := labelStart.FindStringIndex(rest); at != nil {
			pair, rest = rest[:at[0]], rest[at[0]+1:]
		} else {
			rest = ""
		}
		key, value, found := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		if _, twice := labels[key]; !found || twice {
			return fmt.Errorf("%q must be KEY=VALUE, with each key once", pair)
		}
		if labels == nil {
			labels = labelList{}
		}
		labels[key] = strings.TrimSpace(value)
	}
	*l = labels
	return spec.Defaults{Labels: labels}.Validate()
}
