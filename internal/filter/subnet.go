package filter

import (
	"net/netip"
	"slices"
	"strings"
)

// rangeSteps is the price of each byte of ranges that come from the record, and so are parsed each time.
const rangeSteps = 16

func subnet(c call) (evaluator, error) {
	given := c.terms[0]
	if !given.isLiteral() {
		return binary(value{}, func(s *state, list, ip value) value {
			if !s.spendEach(len(list.text), rangeSteps) {
				return value{}
			}
			ranges, _ := parseRanges(list.text)
			return inRanges(ranges, ip.text)
		})(c)
	}
	ranges, bad := parseRanges(given.literal.text)
	if ranges == nil {
		return nil, c.errorf(given.at, "%.80q is not an address range such as 192.0.2.0/24; the ranges come first", bad)
	}
	return binary(value{}, func(_ *state, _, ip value) value { return inRanges(ranges, ip.text) })(c)
}

// parseRanges returns all the ranges, or none and the first item that is not one. An address is a range of one.
func parseRanges(list string) (ranges []netip.Prefix, bad string) {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		prefix, err := netip.ParsePrefix(item)
		if err != nil {
			addr, err := netip.ParseAddr(item)
			if err != nil {
				return nil, item
			}
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		ranges = append(ranges, prefix)
	}
	return ranges, ""
}

func inRanges(ranges []netip.Prefix, ip string) value {
	// netip would keep the zone, whose bytes belong to the record.
	ip, _, zoned := strings.Cut(ip, "%")
	addr, err := netip.ParseAddr(ip)
	if err != nil || zoned && addr.Is4() {
		return boolOf(false)
	}
	return boolOf(slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) || p.Contains(addr.Unmap()) }))
}
