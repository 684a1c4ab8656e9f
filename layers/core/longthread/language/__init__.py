"""What is known of human languages: scripts, words, sentences and word lists."""
