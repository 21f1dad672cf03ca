package copyformat

import (
	"io"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// splitter finds where rows end, which only one who has read all before can know.
type splitter struct {
	*Format
	from io.Reader
	// rest is what followed the last whole row.
	rest  string
	lines int
	// ending is that of the first line, which the others must have too.
	ending         string
	special        [256]bool
	started, ended bool
}

func newSplitter(f *Format, from io.Reader) *splitter {
	s := &splitter{Format: f, from: from}
	if s.special['\n'], s.special['\r'] = true, true; f.csv {
		s.special[f.quote], s.special[f.escape] = true, true
	} else {
		s.special['\\'] = true
	}
	return s
}

// split appends the whole rows at the start of data. With last, no more data follows.
func (s *splitter) split(rows []string, data string, last bool) (_ []string, rest string, err error) {
	if s.Binary {
		return s.splitBinary(rows, data, last)
	}
	for data != "" {
		end, next, marker, err := s.scanLine(data, last)
		if err != nil || next == 0 {
			return rows, data, err
		}
		if !marker || end > 0 {
			rows = append(rows, data[:end])
		}
		if data = data[next:]; marker {
			s.ended = true
			break
		}
	}
	return rows, data, nil
}

// scanLine returns where the first line ends and where the next starts, or 0 if that takes more data.
// With marker, the line ends in a backslash and a period, which end the data.
func (s *splitter) scanLine(data string, last bool) (end, next int, marker bool, err error) {
	quoted, i := false, 0
	if marker = s.csv && (strings.HasPrefix(data, "\\.\n") || strings.HasPrefix(data, "\\.\r")); marker {
		i = 2
	}
	for ; ; i++ {
		for i < len(data) && !s.special[data[i]] {
			i++
		}
		if !last && i+3 > len(data) {
			return 0, 0, false, nil
		}
		if i >= len(data) {
			return len(data), len(data), false, nil
		}
		switch b, following := data[i], data[i+1:]; {
		case !s.csv && b == '\\' && strings.HasPrefix(following, "."):
			if marker = strings.HasPrefix(following, ".\n") || strings.HasPrefix(following, ".\r"); !marker {
				return 0, 0, false, badFormat("end-of-copy marker corrupt")
			}
			i++
		case !s.csv && b == '\\',
			quoted && b == s.escape && following != "" && (following[0] == s.quote || following[0] == s.escape):
			i++
		case s.csv && b == s.quote:
			quoted = !quoted
		case !quoted && (b == '\n' || b == '\r'):
			if end = i; marker {
				end -= 2
			}
			err := s.checkEnding(data[i:])
			return end, i + len(s.ending), marker, err
		}
	}
}

func (s *splitter) checkEnding(data string) error {
	if s.ending == "" {
		s.ending = map[byte]string{'\n': "\n", '\r': "\r"}[data[0]]
		if strings.HasPrefix(data, "\r\n") {
			s.ending = "\r\n"
		}
	}
	if strings.HasPrefix(data, s.ending) {
		return nil
	}
	what, letter := "newline", 'n'
	if data[0] == '\r' {
		what, letter = "carriage return", 'r'
	}
	if s.csv {
		return pgerr.New(pgerr.BadCopyFileFormat, "unquoted %s found in data", what).
			WithHint("Use quoted CSV field to represent %s.", what)
	}
	return pgerr.New(pgerr.BadCopyFileFormat, "literal %s found in data", what).
		WithHint(`Use "\%c" to represent %s.`, letter, what)
}

func int32At(data string) int {
	return int(int32(uint32(data[0])<<24 | uint32(data[1])<<16 | uint32(data[2])<<8 | uint32(data[3])))
}

// skipBinaryHeader returns 0 if the header takes more data.
func skipBinaryHeader(data string, last bool) (int, error) {
	const flags, extension, fixed = len(binarySignature), len(binarySignature) + 4, len(binarySignature) + 8
	switch {
	case !strings.HasPrefix(data, binarySignature):
		return 0, badFormat("COPY file signature not recognized")
	case len(data) < fixed || int32At(data[extension:]) < 0:
	case int32At(data[flags:])>>16 != 0:
		return 0, badFormat("unrecognized critical flags in COPY file header")
	case fixed+int32At(data[extension:]) <= len(data):
		return fixed + int32At(data[extension:]), nil
	case !last:
		return 0, nil
	}
	return 0, badFormat("invalid COPY file header")
}

// splitBinary gives each row without its count of fields.
func (s *splitter) splitBinary(rows []string, data string, last bool) (_ []string, rest string, err error) {
	if !s.started {
		n, err := skipBinaryHeader(data, last)
		if s.started, data = n > 0, data[n:]; n == 0 {
			return rows, data, err
		}
	}
	for len(data) >= 2 {
		switch count := int(int16(data[0])<<8 | int16(data[1])); {
		case count == -1 && len(data) > 2:
			return rows, data, badFormat("received copy data after EOF marker")
		case count == -1:
			return rows, data, nil
		case count != len(s.columns):
			return rows, data, badFormat("row field count is %d, expected %d", count, len(s.columns))
		}
		end, fields := 2, 0
		for ; fields < len(s.columns) && end+4 <= len(data); fields++ {
			size := int32At(data[end:])
			if size < -1 {
				return rows, data, badFormat("invalid field size")
			}
			end += 4 + max(size, 0)
		}
		if cut := fields < len(s.columns) || end > len(data); cut && last {
			return rows, data, badFormat("unexpected EOF in COPY data")
		} else if cut {
			break
		}
		rows, data = append(rows, data[2:end]), data[end:]
	}
	return rows, data, nil
}
