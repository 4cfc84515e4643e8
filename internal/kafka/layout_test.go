package kafka

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fill gives each list two items, and each text some bytes.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("abc")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0))
		fill(v.Index(1))
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				fill(v.Field(i))
			}
		}
	default:
	}
}

// countListed counts the items of all lists in a decoded request.
func countListed(v reflect.Value) (listed int) {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 {
		for i := range v.Len() {
			listed += 1 + countListed(v.Index(i))
		}
	}
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		listed += countListed(v.Field(i))
	}
	return listed
}

func TestLayoutsAgreeWithKmsgInEveryVersionThatIsOffered(t *testing.T) {
	for key, served := range calls {
		for version := served.min; version <= served.max; version++ {
			full, decoded := key.Request(), key.Request()
			fill(reflect.ValueOf(full).Elem())
			full.SetVersion(version)
			decoded.SetVersion(version)
			body := full.AppendTo(nil)
			if err := decoded.ReadFrom(body); err != nil {
				t.Fatal(err)
			}
			w := walk{Reader: kbin.Reader{Src: body}, version: version, flexible: full.IsFlexible()}
			layouts[key](&w)
			if want := countListed(reflect.ValueOf(decoded).Elem()); !w.Ok() || len(w.Src) > 0 || w.listed != want {
				t.Errorf("%s, version %d: whole %t, %d bytes left, %d items; want %d", key.Name(), version, w.Ok(), len(w.Src), w.listed, want)
			}
		}
	}
}

func TestAFrameThatWouldDecodeToFarMoreIsRefusedUndecoded(t *testing.T) {
	tagged := make([]kmsg.FetchRequestTopic, maxListed)
	for i := range tagged {
		tagged[i].UnknownTags.Set(9, nil)
	}
	for _, c := range []struct {
		request kmsg.Request
		cause   string
	}{
		{&kmsg.FetchRequest{Version: 12, Topics: make([]kmsg.FetchRequestTopic, maxFrame/4)}, "lists over"},
		{&kmsg.DescribeGroupsRequest{Version: 5, Groups: make([]string, maxListed+1)}, "lists over"},
		{&kmsg.ProduceRequest{Version: 9, Topics: make([]kmsg.ProduceRequestTopic, maxListed+1)}, "lists over"},
		{&kmsg.FetchRequest{Version: 12, Topics: tagged}, "tagged fields"},
		{&kmsg.AlterConfigsRequest{Version: 2, Resources: make([]kmsg.AlterConfigsRequestResource, maxFrame/5)}, ""}, // It is not offered.
	} {
		frame := new(kmsg.RequestFormatter).AppendRequest(nil, c.request, 1)[4:]
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := decodeFrame(frame, anyRoom)
		runtime.ReadMemStats(&after)
		if (err == nil) != (c.cause == "") || err != nil && !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%T gave %v; want %q", c.request, err, c.cause)
		}
		if took := after.TotalAlloc - before.TotalAlloc; took > uint64(len(frame)) {
			t.Errorf("%T of %d bytes took %d", c.request, len(frame), took)
		}
	}
}

func anyRoom(int) error { return nil }
