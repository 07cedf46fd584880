/** What the API and the runtime share. It is no API: it may change in any release. */
package io.ccl.internal;
