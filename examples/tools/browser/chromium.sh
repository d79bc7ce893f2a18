#!/bin/sh
# Starts the Chromium that is on PATH. One process with no GPU, and none of the browser's own pages, halves an episode's cost.
# Chromium reads only the last list of features, so this one repeats those of Playwright's that matter here.
exec chromium "$@" --single-process --no-zygote --disable-gpu --disable-software-rasterizer \
    --disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,\
AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable
