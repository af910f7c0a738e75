module github.com/bloomfilter/bloomfilter

go 1.27
