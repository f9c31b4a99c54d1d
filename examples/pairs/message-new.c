const char *greeting(void) { return "hullo"; }
