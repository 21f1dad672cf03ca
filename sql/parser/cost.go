package parser

// Cost estimates the memory that parsing and analyzing a text take, in bytes.
// It counts more tokens than there are, never fewer.
func Cost(sql string) int64 {
	const perToken, perByte = 300, 6
	tokens, inWord := int64(0), false
	for i := range len(sql) {
		c := sql[i]
		isWord := c >= 0x80 || c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if c > ' ' && (!isWord || !inWord) {
			tokens++
		}
		inWord = isWord
	}
	return perToken*tokens + perByte*int64(len(sql))
}
