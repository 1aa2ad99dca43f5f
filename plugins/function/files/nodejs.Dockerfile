ARG base_image
FROM ${base_image}
USER root
WORKDIR /usr/src/app/function
COPY src/ ./
RUN if [ -f package.json ]; then npm install --omit=dev --userconfig /package-settings/.npmrc; fi \
 && chmod -R a+rX .
WORKDIR /usr/src/app
USER 10001
