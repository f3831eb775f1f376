package spec

import (
	"fmt"
	"time"
)

// Version is a moment in Unix milliseconds. It is written as Marathon writes
// times, such as 2020-01-01T00:00:00.000Z.
type Version int64

const versionLayout = "2006-01-02T15:04:05.000Z"

// VersionAt cuts t to milliseconds.
func VersionAt(t time.Time) Version { return Version(t.UnixMilli()) }

// ParseVersion reads an RFC 3339 time with any offset and precision.
func ParseVersion(s string) (Version, error) {
	t, err := time.Parse(time.RFC3339, s)
	if err != nil || !VersionAt(t).writable() {
		return 0, fmt.Errorf("invalid timestamp %q: expected the form 2020-01-01T00:00:00.000Z", Clip(s))
	}
	return VersionAt(t), nil
}

// writable reports whether the year has four digits.
func (v Version) writable() bool {
	year := v.Time().Year()
	return 0 <= year && year <= 9999
}

// Time returns the moment in UTC.
func (v Version) Time() time.Time { return time.UnixMilli(int64(v)).UTC() }

func (v Version) String() string { return string(v.appendTo(make([]byte, 0, len(versionLayout)))) }

// MarshalText writes the form that String gives.
func (v Version) MarshalText() ([]byte, error) {
	return v.appendTo(make([]byte, 0, len(versionLayout))), nil
}

// appendTo goes by way of RFC 3339, which package time writes several times as fast as any other layout.
func (v Version) appendTo(buf []byte) []byte {
	t := v.Time()
	buf, millis := t.AppendFormat(buf, time.RFC3339), t.Nanosecond()/1e6
	return append(buf[:len(buf)-1], '.', byte('0'+millis/100), byte('0'+millis/10%10), byte('0'+millis%10), 'Z')
}

// UnmarshalText is ParseVersion.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = ParseVersion(string(text))
	return err
}
