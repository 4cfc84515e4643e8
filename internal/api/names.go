package api

import "strings"

const maxName = 128

// CheckName refuses what cannot name a tenant, logset, topic, group or consumer.
func CheckName(field, name string) error {
	if name == "" {
		return Errorf(InvalidArgument, "%s is required", field)
	}
	if len(name) > maxName {
		return Errorf(InvalidArgument, "%s has %d bytes; the most is %d", field, len(name), maxName)
	}
	for _, c := range name {
		if !isNameCharacter(c) {
			return Errorf(InvalidArgument, "%s %q holds %q; use only 0-9 a-z A-Z - _ and .", field, name, c)
		}
	}
	if strings.Trim(name, ".") == "" {
		return Errorf(InvalidArgument, "%s %q is all dots; add a letter or a digit", field, name)
	}
	return nil
}

func isNameCharacter(c rune) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '-' || c == '_' || c == '.'
}

// Clip shortens a user's text for an error message.
func Clip(text string) string {
	if len(text) <= maxName {
		return text
	}
	return strings.ToValidUTF8(text[:maxName], "") + "…"
}

// LaneOf checks a consumer's name, and returns the lane that it ends in, if any.
func LaneOf(consumer string) (Lane, error) {
	name, lane, marked := strings.Cut(consumer, "@")
	if marked && Lane(lane) != DefaultLane && Lane(lane) != CanaryLane {
		return "", Errorf(InvalidArgument, "the consumer's name %q may end in @canary or @default, and holds no other @", Clip(consumer))
	}
	return Lane(lane), CheckName("the consumer's name", name)
}
